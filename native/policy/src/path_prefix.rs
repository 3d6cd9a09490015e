//! Path prefixes, which select files for clients that have no table names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 4096;

/// A file, or a directory and all of its descendants. An omitted scheme, host or port matches any value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct PathPrefix {
    scheme: String,
    host: String,
    port: String,
    /// The path segments, each preceded by a slash. The root directory is the empty string.
    path: String,
}

/// The components of a URI in Hadoop's unescaped string form. An absent component is empty.
struct UriComponents<'a> {
    scheme: &'a str,
    host: &'a str,
    port: &'a str,
    path: &'a str,
}

impl<'a> UriComponents<'a> {
    fn parse(uri: &'a str) -> Self {
        let Some((scheme, rest)) = uri.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) else {
            return Self { scheme: "", host: "", port: "", path: uri };
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let host_and_port =
            authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (host, port) = host_and_port.unwrap_or((authority, ""));
        Self { scheme, host, port, path }
    }
}

/// Returns the scheme and authority of `uri`, which identify its file system.
pub(crate) fn get_file_system_uri(uri: &str) -> &str {
    &uri[..uri.len() - UriComponents::parse(uri).path.len()]
}

impl PathPrefix {
    /// Returns whether `uri` is this path or one of its descendants. Whole segments are compared, so
    /// `/sales` does not cover `/sales2`.
    pub fn covers(&self, uri: &str) -> bool {
        let uri = UriComponents::parse(uri);
        let is_match =
            |expected: &str, actual: &str| expected.is_empty() || expected.eq_ignore_ascii_case(actual);
        uri.path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && is_match(&self.scheme, uri.scheme)
            && is_match(&self.host, uri.host)
            // A URI may omit the default port of its file system.
            && (uri.port.is_empty() || is_match(&self.port, uri.port))
    }

    /// Truncates `uri` after the last segment of this prefix. The prefix must cover `uri`.
    pub(crate) fn truncate_uri<'a>(&self, uri: &'a str) -> &'a str {
        &uri[..get_file_system_uri(uri).len() + self.path.len()]
    }
}

impl FromStr for PathPrefix {
    /// The message does not quote the path, because any user can read the rules file's error in SQL.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let UriComponents { scheme, host, port, path } = UriComponents::parse(text.trim());
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        if text.len() > MAX_BYTES {
            return Err(format!(
                "a path must be at most {MAX_BYTES} bytes long, but has {} bytes",
                text.len()
            ));
        }
        if scheme.is_empty() && !path.starts_with('/') {
            return Err(
                "a path must be absolute, such as hdfs://namenode/sales, s3a://bucket/sales or /sales".into(),
            );
        }
        if scheme.eq_ignore_ascii_case("viewfs") {
            return Err("a path must name the target of a viewfs mount".into());
        }
        if text.contains('*') {
            return Err("a path is a prefix and not a pattern, so it must not contain *".into());
        }
        if segments.iter().any(|segment| matches!(*segment, "." | "..")) {
            return Err("a path must not contain . or .. segments".into());
        }
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            host: host.to_ascii_lowercase(),
            port: port.into(),
            path: segments.into_iter().flat_map(|segment| ["/", segment]).collect(),
        })
    }
}

impl TryFrom<String> for PathPrefix {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<PathPrefix> for String {
    fn from(prefix: PathPrefix) -> Self {
        prefix.to_string()
    }
}

impl fmt::Display for PathPrefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scheme, host, port, path } = self;
        if !scheme.is_empty() {
            write!(formatter, "{scheme}://{host}{}{port}", if port.is_empty() { "" } else { ":" })?;
        }
        formatter.write_str(if path.is_empty() { "/" } else { path })
    }
}
