//! Loads and reloads the rules file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::Rules;

const MAX_FILE_MEGABYTES: u64 = 4;

#[derive(Clone, Debug, thiserror::Error)]
#[error("Cannot use {path:?} as nearside.rules-file: {cause}")]
pub struct RulesError {
    path: PathBuf,
    cause: String,
}

/// A rules file and its most recent valid rules. The default instance has no path and empty rules.
#[derive(Debug, Default)]
pub struct RulesFile {
    path: Option<PathBuf>,
    /// The text or the error message from the most recent read. Changes are detected by content,
    /// because an edit can preserve the file's size and modification time.
    last_read: Mutex<Option<Result<String, String>>>,
    rules: RwLock<Arc<Rules>>,
    error: Mutex<Option<RulesError>>,
}

impl RulesFile {
    pub fn open(path: &Path) -> Result<Self, RulesError> {
        let file = Self { path: Some(path.into()), ..Self::default() };
        file.load_if_changed()?;
        Ok(file)
    }

    /// Returns the most recent valid rules.
    pub fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.read())
    }

    /// Returns the text from the most recent read, without a byte order mark.
    pub fn text(&self) -> Option<String> {
        self.last_read.lock().clone()?.ok()
    }

    /// Returns the error if the file is currently invalid. [`Self::rules`] then returns earlier rules.
    pub fn error(&self) -> Option<RulesError> {
        self.error.lock().clone()
    }

    /// Reads the file again, and returns whether the rules were replaced.
    pub fn reload(&self) -> bool {
        match self.load_if_changed() {
            Ok(false) => false,
            Ok(true) => {
                tracing::info!("Reloaded nearside.rules-file");
                *self.error.lock() = None;
                true
            }
            Err(error) => {
                tracing::error!("The last valid rules remain in effect. {error}");
                *self.error.lock() = Some(error);
                false
            }
        }
    }

    /// Parses the file if its content has changed since the last read, and returns whether it has.
    fn load_if_changed(&self) -> Result<bool, RulesError> {
        let (Some(path), mut last_read) = (&self.path, self.last_read.lock()) else { return Ok(false) };
        let text = read_text(path).map_err(|error| error.to_string());
        if last_read.as_ref() == Some(&text) {
            return Ok(false);
        }
        let rules = last_read.insert(text).as_deref().map_err(String::clone).and_then(str::parse);
        let rules = Arc::new(rules.map_err(|cause| RulesError { path: path.clone(), cause })?);
        *self.rules.write() = rules;
        Ok(true)
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_FILE_MEGABYTES << 20);
    let text = io::read_to_string(&mut file)?;
    match file.limit() {
        0 => Err(io::Error::other(format!("the file must be smaller than {MAX_FILE_MEGABYTES}MB"))),
        // Some editors write a byte order mark, which is not valid JSON.
        _ => Ok(text.trim_start_matches('\u{feff}').into()),
    }
}
