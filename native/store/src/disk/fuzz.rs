//! A fuzz target for the parsers of the disk format. It adds valid checksums to its input.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use nearside_common::{MemoryBudget, Timestamp};
use parking_lot::Mutex;

use super::format::{self, Geometry};
use crate::{Device, Disk, Store, StoreContext};

const GEOMETRY: Geometry = Geometry { segment_bytes: 256 << 10, segment_count: 3 };

struct InMemoryDevice(Mutex<Vec<u8>>);

impl Device for InMemoryDevice {
    fn try_read_nonblocking<'a>(&self, buffer: &'a mut [MaybeUninit<u8>], position: u64) -> Option<&'a [u8]> {
        Some(buffer.write_copy_of_slice(&self.0.lock()[position as usize..][..buffer.len()]))
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        buffer.copy_from_slice(&self.0.lock()[position as usize..][..buffer.len()]);
        Ok(buffer.len())
    }

    fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        self.0.lock()[position as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn discard(&self, range: Range<u64>) -> io::Result<()> {
        assert!(range.start < range.end && range.end <= GEOMETRY.file_bytes());
        Ok(())
    }

    fn flush(&self, _: Range<u64>) -> io::Result<()> {
        Ok(())
    }

    fn release(&self) {}
}

/// Parses `input` as a format file, as the records of a batch, and as the raw index bytes that precede
/// that batch. No input may cause a panic or a hit, because the data chunks have no valid checksums.
pub fn fuzz_disk(input: &[u8]) {
    let input = &input[..input.len().min(32 << 10)];
    let mut format_file = [b"nearside", input].concat();
    format::append_crc(&mut format_file, 0);
    if let Ok(geometry) = Geometry::decode(&format_file) {
        assert!(geometry.file_bytes() <= Geometry::MAX_CAPACITY);
    }

    let mut index = input.repeat(2);
    format::append_trailer(&mut index, input.len(), 1);
    let mut image = vec![0; GEOMETRY.file_bytes() as usize];
    image[GEOMETRY.segment_bytes as usize - index.len()..][..index.len()].copy_from_slice(&index);
    let context = Arc::new(StoreContext::new(MemoryBudget::MIN_BYTES));
    let device = Box::new(InMemoryDevice(Mutex::new(image)));
    let (disk, mut writer) = Disk::new(String::new(), device, GEOMETRY, Arc::clone(&context), Arc::default())
        .expect("the minimum budget must fit one disk");
    writer.recover();

    let store = Store::new(context, vec![Arc::new(disk)]);
    for record in format::decode_batch(&index[input.len()..]).into_iter().flatten().take(16) {
        store.find_gaps(record.object.id, record.range.clone(), Timestamp(0));
        assert_eq!(
            store.read_range(&record.object, record.range, Timestamp(0), &mut Vec::new()).total_bytes(),
            0
        );
    }
    writer.tick(Timestamp(1 << 31));
    while writer.purge_next_segment() {}
    writer.write_next_batch(Duration::ZERO);
}

#[test]
fn mutated_index_causes_no_panic_or_hit() {
    let metadata_record = [&[1, 0][..], &[0; 8], &[1, 0, b'n'], &[0; 6]].concat();
    let extent_record = [&[2][..], &[7; 16], &[0; 8], &100u32.to_le_bytes(), &[0; 4], &[1; 4]].concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut input = [&metadata_record[..], &extent_record, &extent_record].concat();
        let start = random.usize(..input.len());
        let byte = random.choice([0, 1, 2, 0x7f, 0xff, 0xff]).unwrap();
        input.iter_mut().skip(start).take(random.usize(1..=8)).for_each(|target| *target = byte);
        fuzz_disk(&input);
    }
}
