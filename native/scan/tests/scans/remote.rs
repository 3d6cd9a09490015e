//! A remote file of zeros. The test engine reads it to exercise the cache, and takes its rows from a [`Table`].

use std::ops::Range;

use nearside_cache::{FileContext, FileVersion, ReadBuffer, Source};
use nearside_store::ReadSink;

use crate::table::Table;

pub(crate) struct RemoteFile {
    pub(crate) version: FileVersion,
    /// Whether [`Source::fetch_version`] panics.
    pub(crate) should_panic: bool,
}

impl RemoteFile {
    pub(crate) fn new(table: &Table) -> Self {
        Self {
            version: FileVersion { length: table.footer_range().end, modified_millis: 1 },
            should_panic: false,
        }
    }
}

pub(crate) fn create_file_context(table: &Table) -> FileContext {
    FileContext {
        uri: format!("hdfs://cluster/{}", table.file_name),
        version: RemoteFile::new(table).version,
        schema: "sales".into(),
        table: "orders".into(),
        ..FileContext::default()
    }
}

impl Source for RemoteFile {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        assert!(!self.should_panic, "Injected panic in fetch_version");
        Ok(Some(self.version))
    }

    fn check_access(&mut self) -> bool {
        true
    }
}

impl ReadSink for RemoteFile {
    fn write_parts<'a>(&mut self, _offset: u64, _parts: impl ExactSizeIterator<Item = &'a [u8]>) {}
}

impl ReadBuffer for RemoteFile {
    type Error = &'static str;

    fn fetch_range(&mut self, range: Range<u64>) -> Result<u64, Self::Error> {
        Ok(range.end - range.start)
    }

    fn copy_range(&mut self, range: Range<u64>, output: &mut Vec<u8>) {
        output.resize(output.len() + (range.end - range.start) as usize, 0);
    }
}
