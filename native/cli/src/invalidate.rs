//! `nearside invalidate`.

use std::path::PathBuf;

use nearside_policy::PathPrefix;

use crate::output::Result;

#[derive(clap::Args)]
pub(crate) struct InvalidateArgs {
    /// The file or directory to invalidate. A directory includes all of its descendants.
    prefix: PathPrefix,
    /// The clients' nearside.state-directory, which defaults to the first of their fs.cache.directories.
    directory: PathBuf,
}

impl InvalidateArgs {
    pub(crate) fn invalidate_prefix(self) -> Result<String> {
        let message = format!("Invalidated {} on this host\n", self.prefix);
        nearside_cache::invalidate_path(&self.directory, self.prefix)
            .map_err(|error| format!("{}: {error}", self.directory.display()))?;
        Ok(message)
    }
}
