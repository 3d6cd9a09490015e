//! The metrics of a catalog on one node, which `cache_nodes` and JMX report.

use nearside_advisor::Advisor;
use nearside_cache::ResourceMetric;

use crate::Catalog;
use crate::protocol::{Counters, counters};

#[derive(Clone, Copy)]
pub(crate) struct Metric {
    /// The name of the column and of the JMX attribute.
    pub(crate) name: &'static str,
    pub(crate) value: u64,
    /// Whether SQL shows the metric as a boolean that is true for any positive value.
    pub(crate) is_flag: bool,
}

impl Metric {
    fn from_number(name: impl Into<&'static str>, value: u64) -> Self {
        Self { name: name.into(), value, is_flag: false }
    }

    fn from_flag(name: &'static str, value: bool) -> Self {
        Self { name, value: value.into(), is_flag: true }
    }
}

impl Catalog {
    /// Returns all metrics, in the order of the columns of `cache_nodes`.
    pub fn get_statistics(&self) -> Counters {
        self.collect_metrics().into_iter().map(|metric| (metric.name, metric.value)).collect()
    }

    pub(crate) fn collect_metrics(&self) -> Vec<Metric> {
        let statistics = self.cache.collect_statistics();
        let mut metrics: Vec<_> = statistics
            .counters
            .into_iter()
            .map(|(counter, value)| Metric::from_number(counter, value))
            .collect();
        metrics.extend(statistics.resources.into_iter().map(|(resource, value)| Metric {
            name: resource.into(),
            value,
            is_flag: matches!(resource, ResourceMetric::Recovering),
        }));
        metrics.extend([
            Metric::from_number("memory_resident_bytes", (self.get_resident_bytes)()),
            Metric::from_flag("decoded_layers_suspended", self.admission_tracker.is_suspended()),
            Metric::from_flag("rules_rejected", self.rules_file.error().is_some()),
            Metric::from_number(
                "unrecorded_scans",
                self.advisor.as_ref().map_or(0, Advisor::skipped_scan_count),
            ),
        ]);
        if let Some(metadata) = &self.metadata {
            metrics
                .extend(metadata.collect_statistics().map(|(name, value)| Metric::from_number(name, value)));
        }
        if let Some(placement) = &self.placement {
            let split_counts = placement.get_checker(self.rules()).split_counts();
            metrics.extend(split_counts.into_iter().map(|(kind, count)| Metric::from_number(kind, count)));
        }
        metrics
    }
}

impl<'a> FromIterator<(&'a str, u64)> for Counters {
    fn from_iter<I: IntoIterator<Item = (&'a str, u64)>>(pairs: I) -> Self {
        let counters = pairs.into_iter().map(|(name, value)| counters::Counter { name: name.into(), value });
        Self { counters: counters.collect() }
    }
}
