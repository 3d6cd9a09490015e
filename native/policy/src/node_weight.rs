//! The relative amount of data that placement assigns to a node.

use serde::Deserialize;

/// A weight that is either zero or between 0.5 and 8 inclusive. The default is 1.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "f64")]
pub struct NodeWeight(f64);

#[derive(Debug, thiserror::Error)]
#[error(
    "a weight must be 0, or from {min} to {max} times the default of 1, so it cannot be {0}",
    min = NodeWeight::MIN,
    max = NodeWeight::MAX
)]
pub struct NodeWeightError(f64);

impl NodeWeight {
    /// With a lower weight, a node would have too few points on the hash ring for its fraction of the
    /// data to approximate its weight.
    const MIN: f64 = 0.5;
    /// This bounds the size of the hash ring, which is proportional to the sum of the weights.
    const MAX: f64 = 8.0;

    pub fn get(self) -> f64 {
        self.0
    }
}

impl Default for NodeWeight {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f64> for NodeWeight {
    type Error = NodeWeightError;

    fn try_from(weight: f64) -> Result<Self, NodeWeightError> {
        let is_valid = weight == 0.0 || (Self::MIN..=Self::MAX).contains(&weight);
        is_valid.then_some(Self(weight)).ok_or(NodeWeightError(weight))
    }
}
