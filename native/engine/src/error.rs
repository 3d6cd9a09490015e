//! The errors of catalog operations.

use std::fmt::Display;

use nearside_cache::SettingsError;
use nearside_policy::RulesError;
use nearside_scan::InvalidRequest;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Rules(#[from] RulesError),
    /// A user gave an invalid value for a property or for an argument of a table function.
    #[error("Invalid {name}: {cause}")]
    InvalidArgument { name: &'static str, cause: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A bug in the caller: the operation needs a coordinator, or a catalog of a query engine.
    #[error("This catalog has no {0} on this node")]
    MissingComponent(&'static str),
    /// A bug in the caller: the named field is absent, or is inconsistent with another field.
    #[error("The field {0} of a request is missing or invalid")]
    InvalidField(&'static str),
    #[error(transparent)]
    InvalidScanRequest(#[from] InvalidRequest),
}

impl EngineError {
    pub(crate) fn invalid_argument(name: &'static str, cause: impl Display) -> Self {
        Self::InvalidArgument { name, cause: cause.to_string() }
    }
}
