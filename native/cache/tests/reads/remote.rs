//! A fake remote file that records its calls, and a reader that uses the cache as an engine does.

use std::ops::Range;
use std::sync::Arc;

use nearside_cache::{
    Admission, Cache, DerivedEntries, FileContext, FileReader, FileVersion, ReadBuffer, ReadError, Source,
};
use nearside_policy::Decision;
use nearside_store::ReadSink;
use parking_lot::{Mutex, MutexGuard};

pub(crate) const URI: &str = "hdfs://cluster/file";
pub(crate) const FETCH_ERROR: &str = "connection reset";

pub(crate) struct RemoteState {
    pub(crate) bytes: Vec<u8>,
    /// The result of a status call.
    pub(crate) status: Result<Option<FileVersion>, String>,
    /// The start and end of each fetch.
    pub(crate) fetches: Vec<(u64, u64)>,
    pub(crate) status_call_count: usize,
    pub(crate) is_under_construction: bool,
    pub(crate) writer_check_count: usize,
    /// Whether fetches and access checks fail.
    pub(crate) fails_reads: bool,
    pub(crate) panics_on_hit: bool,
}

pub(crate) struct RemoteFile(Mutex<RemoteState>);

impl RemoteFile {
    /// Creates a file of `length` random bytes, with the modification time 1.
    pub(crate) fn new(length: u64) -> Self {
        Self::from_bytes(generate_bytes(length, 1))
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(Mutex::new(RemoteState {
            status: Ok(Some(FileVersion { length: bytes.len() as u64, modified_millis: 1 })),
            bytes,
            fetches: Vec::new(),
            status_call_count: 0,
            is_under_construction: false,
            writer_check_count: 0,
            fails_reads: false,
            panics_on_hit: false,
        }))
    }

    /// Creates an ORC file of `bytes` by overwriting their end with a tail of `tail_bytes`. The file has one
    /// stripe at offset 3, with 100 bytes of index, 1,000 bytes of data and 50 bytes of stripe footer.
    pub(crate) fn with_orc_tail(mut bytes: Vec<u8>, tail_bytes: u64) -> Self {
        let footer = [0x1a, 9, 0x08, 3, 0x10, 100, 0x18, 0xe8, 0x07, 0x20, 50];
        let mut postscript = vec![0x08, footer.len() as u8, 0x82, 0xf4, 0x03, 3, b'O', b'R', b'C', 0x28];
        let postscript_bytes = postscript.len() + prost::length_delimiter_len(tail_bytes as usize);
        let metadata_bytes = tail_bytes as usize - footer.len() - postscript_bytes - 1;
        prost::encode_length_delimiter(metadata_bytes, &mut postscript).unwrap();
        let suffix = [&footer[..], &postscript, &[postscript_bytes as u8]].concat();
        bytes.splice(bytes.len() - suffix.len().., suffix);
        Self::from_bytes(bytes)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, RemoteState> {
        self.0.lock()
    }

    /// Replaces the file with `length` bytes, whose values are determined by `modified_millis`.
    pub(crate) fn replace_contents(&self, length: u64, modified_millis: i64) {
        let mut state = self.state();
        state.bytes = generate_bytes(length, modified_millis as u64);
        state.status = Ok(Some(FileVersion { length, modified_millis }));
    }

    /// Returns the current bytes of `range`, truncated at the end of the file.
    pub(crate) fn get_bytes(&self, range: Range<u64>) -> Vec<u8> {
        let bytes = &self.state().bytes;
        bytes[bytes.len().min(range.start as usize)..bytes.len().min(range.end as usize)].to_vec()
    }

    pub(crate) fn take_fetches(&self) -> Vec<(u64, u64)> {
        std::mem::take(&mut self.state().fetches)
    }

    /// Returns the context of the file's current version, as a directory listing would.
    pub(crate) fn list_file(&self) -> FileContext {
        FileContext {
            uri: URI.into(),
            version: self.state().status.clone().unwrap().unwrap(),
            schema: "sales".into(),
            table: "orders".into(),
            ..FileContext::default()
        }
    }

    pub(crate) fn open_file(&self, cache: &Arc<Cache>) -> OpenFile<'_> {
        self.open_with_context(cache, self.list_file())
    }

    pub(crate) fn open_with_decision(&self, cache: &Arc<Cache>, decision: Decision) -> OpenFile<'_> {
        let admission = Admission { decision, ..Admission::default() };
        self.open_with_context(cache, FileContext { admission, ..self.list_file() })
    }

    pub(crate) fn open_with_context(&self, cache: &Arc<Cache>, context: FileContext) -> OpenFile<'_> {
        OpenFile { remote: self, reader: Arc::new(FileReader::open(Arc::clone(cache), context)) }
    }

    /// Reads the whole file through a new reader, and returns the number of fetches since the last call.
    pub(crate) fn count_fetches_to_read(&self, cache: &Arc<Cache>, context: FileContext) -> usize {
        let length = context.version.length;
        self.open_with_context(cache, context).read_and_verify(0..length);
        self.take_fetches().len()
    }
}

pub(crate) fn generate_bytes(length: u64, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Source for &RemoteFile {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        let mut state = self.state();
        state.status_call_count += 1;
        state.status.clone()
    }

    fn check_access(&mut self) -> bool {
        !self.state().fails_reads
    }

    fn is_under_construction(&mut self) -> bool {
        let mut state = self.state();
        state.writer_check_count += 1;
        state.is_under_construction
    }
}

pub(crate) struct OpenFile<'a> {
    remote: &'a RemoteFile,
    pub(crate) reader: Arc<FileReader>,
}

impl OpenFile<'_> {
    pub(crate) fn derived_entries(&self) -> DerivedEntries {
        DerivedEntries::new(Arc::clone(&self.reader))
    }

    /// Reads `range`, and does not run the background validation.
    pub(crate) fn try_read(&self, range: Range<u64>) -> Result<Vec<u8>, ReadError<&'static str>> {
        let bytes = vec![0; (range.end - range.start) as usize];
        let mut buffer = Buffer { remote: self.remote, start_offset: range.start, bytes };
        let length = self.reader.read(range, &mut buffer)?;
        buffer.bytes.truncate(length as usize);
        Ok(buffer.bytes)
    }

    pub(crate) fn run_background_validation(&self) {
        if self.reader.request_validation() {
            self.reader.run_requested_validation(&mut &*self.remote);
        }
    }

    /// Reads `range`, asserts that it equals the remote file's current bytes, and runs the validation.
    #[track_caller]
    pub(crate) fn read_and_verify(&self, range: Range<u64>) {
        let is_equal = self.try_read(range.clone()).unwrap() == self.remote.get_bytes(range.clone());
        assert!(is_equal, "the bytes of {range:?} differ from the remote file");
        self.run_background_validation();
    }
}

struct Buffer<'a> {
    remote: &'a RemoteFile,
    /// The file offset of `bytes[0]`.
    start_offset: u64,
    bytes: Vec<u8>,
}

impl Buffer<'_> {
    fn get_slice(&mut self, file_offset: u64, length: usize) -> &mut [u8] {
        &mut self.bytes[(file_offset - self.start_offset) as usize..][..length]
    }
}

impl Source for Buffer<'_> {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        self.remote.fetch_version()
    }

    fn check_access(&mut self) -> bool {
        self.remote.check_access()
    }
}

impl ReadSink for Buffer<'_> {
    fn write_parts<'a>(&mut self, offset: u64, parts: impl ExactSizeIterator<Item = &'a [u8]>) {
        assert!(!self.remote.state().panics_on_hit, "injected panic");
        let bytes = parts.collect::<Vec<_>>().concat();
        self.get_slice(offset, bytes.len()).copy_from_slice(&bytes);
    }
}

impl ReadBuffer for Buffer<'_> {
    type Error = &'static str;

    fn fetch_range(&mut self, range: Range<u64>) -> Result<u64, Self::Error> {
        self.remote.state().fetches.push((range.start, range.end));
        let bytes = self.remote.get_bytes(range.clone());
        if self.remote.state().fails_reads {
            // A failed fetch leaves the buffer partly written.
            self.get_slice(range.start, bytes.len() / 2).copy_from_slice(&bytes[..bytes.len() / 2]);
            return Err(FETCH_ERROR);
        }
        self.get_slice(range.start, bytes.len()).copy_from_slice(&bytes);
        Ok(bytes.len() as u64)
    }

    fn copy_range(&mut self, range: Range<u64>, output: &mut Vec<u8>) {
        output.extend_from_slice(self.get_slice(range.start, (range.end - range.start) as usize));
    }
}
