//! Records, which are the only entries that may be overwritten.

use nearside_store::EntryKind;

use crate::fixture::open_memory_cache;
use crate::remote::RemoteFile;

#[test]
fn mix_of_two_versions_of_a_record_is_a_miss() {
    let entries = RemoteFile::new(1).open_file(&open_memory_cache()).derived_entries();
    let object = entries.derive_object(EntryKind::Column, &[]);
    let [old, new] = [b"old", b"new"].map(|body| {
        entries.write_record(&object, body);
        assert_eq!(entries.read_record(&object).unwrap(), body);
        entries.load_entry(&object, 0..15).unwrap()
    });

    let mixed = [&new.bytes()[..13], &old.bytes()[13..]].concat();
    entries.remove_range(object.id, 0..15);
    entries.publish_entry(entries.stage_entry(&object, 0..15, |record| record.extend(mixed)).unwrap());
    assert!(entries.contains_range(object.id, 0..15));
    assert_eq!(entries.read_record(&object), None);
}
