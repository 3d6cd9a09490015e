//! Loads the files of a history into memory.

use std::path::Path;
use std::{fs, io};

use foldhash::HashMap;
use nearside_common::{MemoryBudget, Reservation, TableKey, UnixMillis, memory_fractions};

use super::directory::{self, HistoryFile};
use super::format::{self, DefinitionId, FormatError, Record};
use super::{History, PartitionRead, Projection, Scan, Table};

/// The memory that is reserved per byte of a history file. It includes the planner's derived data.
const MEMORY_BYTES_PER_FILE_BYTE: u64 = 5;

/// 2200-01-01T00:00Z. A scan with this time or a later one is treated as corrupt.
const SCAN_TIME_LIMIT: UnixMillis = UnixMillis(7_258_118_400_000);

/// The kind of the value that a [`DefinitionId`] refers to, and its index in the corresponding vector.
#[derive(Clone, Copy)]
enum Definition {
    Name(u32),
    Table(u32),
    Projection(u32),
    PartitionRead(u32),
    Selection(u32),
}

/// The definitions of the file that is being loaded.
#[derive(Default)]
struct FileDefinitions<'a> {
    /// Indexed by [`DefinitionId`].
    definitions: Vec<Definition>,
    names: Vec<&'a str>,
}

#[derive(Default)]
struct HistoryLoader {
    history: History,
    table_indexes: HashMap<TableKey, u32>,
    /// Keyed by the partition hash.
    partition_indexes: HashMap<u64, u32>,
    /// The id of the current file. Scans store it because each file numbers its users independently.
    file_id: u32,
}

impl History {
    /// Loads all readable records in `directory`, and reports the others in [`Self::warnings`]. With a
    /// `budget`, it reserves at most [`memory_fractions::HISTORY_LOADING`] of the limit, and skips the
    /// oldest files if they do not fit.
    pub fn load(directory: &Path, budget: Option<&MemoryBudget>) -> Self {
        let (mut loader, mut warnings) = (HistoryLoader::default(), Vec::new());
        let mut files = directory::list_files(directory).unwrap_or_else(|error| {
            // The directory does not exist until the first save.
            if error.kind() != io::ErrorKind::NotFound {
                warnings.push(format!("Cannot read the history in {directory:?}: {error}"));
            }
            Vec::new()
        });
        if let Some(budget) = budget {
            let reservations = reserve_newest_files(&files, budget);
            let skipped_count = files.drain(..files.len() - reservations.len()).count();
            if skipped_count > 0 {
                warnings.push(format!(
                    "Cannot reserve memory for the {skipped_count} oldest history files, so they are skipped. \
                     Increase nearside.memory-size."
                ));
            }
            loader.history._reservations = reservations;
        }
        for HistoryFile { path, .. } in files {
            match fs::read(&path).map(|bytes| loader.load_file(&bytes)) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => warnings.push(format!("{path:?} {error}")),
                Err(error) => warnings.push(format!("Cannot read {path:?}: {error}")),
            }
        }
        Self { warnings, ..loader.into_history() }
    }
}

/// Reserves memory for each of `files` from the newest to the oldest, until a reservation fails.
fn reserve_newest_files(files: &[HistoryFile], budget: &MemoryBudget) -> Vec<Reservation> {
    let mut remaining_bytes = budget.limit_for(memory_fractions::HISTORY_LOADING);
    let reserve_file = |file: &HistoryFile| {
        let bytes = file.size_bytes.saturating_mul(MEMORY_BYTES_PER_FILE_BYTE);
        remaining_bytes = remaining_bytes.checked_sub(bytes)?;
        budget.reserve(bytes)
    };
    files.iter().rev().map_while(reserve_file).collect()
}

impl HistoryLoader {
    fn load_file(&mut self, bytes: &[u8]) -> Result<(), FormatError> {
        let mut file = FileDefinitions::default();
        self.file_id += 1;
        format::decode_file(bytes, |record| self.load_record(record, &mut file))
    }

    /// Adds `record` to the history. Returns `None` if it has an invalid reference or time.
    fn load_record<'a>(&mut self, record: Record<'a>, file: &mut FileDefinitions<'a>) -> Option<()> {
        /// Returns the index that `$id` refers to, or `None` if it is not a definition of kind `$kind`.
        macro_rules! resolve_id {
            ($kind:ident, $id:expr) => {
                match file.definitions.get($id as usize) {
                    Some(Definition::$kind(index)) => Some(*index),
                    _ => None,
                }
            };
        }
        let resolve_name = |id: DefinitionId| resolve_id!(Name, id).map(|index| file.names[index as usize]);
        let history = &mut self.history;
        let definition = match record {
            Record::Name(name) => Definition::Name(push_and_get_index(&mut file.names, name)),
            Record::Table { schema, name, date_columns, tags } => {
                let (schema, name) = (resolve_name(schema)?, resolve_name(name)?);
                let index = *(self.table_indexes.entry(TableKey::new(schema, name)))
                    .or_insert_with(|| push_and_get_index(&mut history.tables, Table::new(schema, name)));
                let table = &mut history.tables[index as usize];
                table.tags = tags;
                if !date_columns.is_empty() {
                    let names = date_columns.into_iter().map(|id| resolve_name(id).map(Into::into));
                    table.date_columns = names.collect::<Option<_>>()?;
                }
                Definition::Table(index)
            }
            Record::Projection { table, columns, table_column_count } => {
                let table_index = resolve_id!(Table, table)?;
                let table_columns = &mut history.tables[table_index as usize].columns;
                let start = history.column_indexes.len();
                for id in columns {
                    let name = resolve_name(id)?;
                    let index = table_columns
                        .get_index_of(name)
                        .unwrap_or_else(|| table_columns.insert_full(name.into()).0);
                    history.column_indexes.push(index as u32);
                }
                let column_range = start as u32..history.column_indexes.len() as u32;
                let column_fraction = 1.0 / table_column_count.max(column_range.len() as u32).max(1) as f32;
                let projection = Projection { table_index, column_range, column_fraction };
                Definition::Projection(push_and_get_index(&mut history.projections, projection))
            }
            Record::PartitionRead { partition_hash, date, bytes, split_count } => {
                let next_index = self.partition_indexes.len() as u32;
                let partition_index =
                    *self.partition_indexes.entry(u64::from_le_bytes(partition_hash)).or_insert(next_index);
                let read = PartitionRead { partition_index, split_count, bytes: bytes as f32, date };
                Definition::PartitionRead(push_and_get_index(&mut history.partition_reads, read))
            }
            Record::Selection(id_deltas) => {
                let (start, mut id) = (history.partition_read_indexes.len(), 0u32);
                for delta in id_deltas {
                    id = id.checked_add(delta)?;
                    history.partition_read_indexes.push(resolve_id!(PartitionRead, id)?);
                }
                let selection = start as u32..history.partition_read_indexes.len() as u32;
                Definition::Selection(push_and_get_index(&mut history.selections, selection))
            }
            Record::Scan { time, projection, selection, user_id } => {
                let projection_index = resolve_id!(Projection, projection)?;
                let selection_index = resolve_id!(Selection, selection)?;
                let scan = Scan { time, projection_index, selection_index, user_id, file_id: self.file_id };
                return (time < SCAN_TIME_LIMIT).then(|| history.scans.push(scan));
            }
            Record::ClusterProfile(cluster) => {
                history.cluster = cluster.or(history.cluster);
                return Some(());
            }
        };
        file.definitions.push(definition);
        Some(())
    }

    fn into_history(mut self) -> History {
        // The files can be out of order, because scans end concurrently and the clock can be set back.
        self.history.scans.sort_by_key(|scan| scan.time);
        self.history.partition_count = self.partition_indexes.len();
        self.history
    }
}

fn push_and_get_index<T>(values: &mut Vec<T>, value: T) -> u32 {
    values.push(value);
    values.len() as u32 - 1
}

/// Loads `input` as the records of a frame with a valid checksum, and then runs every scorer and a
/// replay on them. It must not panic for any input.
#[cfg(any(test, fuzzing))]
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "it is exported only for the fuzzer"))]
pub fn fuzz_history(input: &[u8]) {
    use strum::IntoEnumIterator;

    use crate::{HitRateCurve, Planner, Scorer};

    let mut loader = HistoryLoader::default();
    _ = loader.load_file(&[format::encode_header(), format::encode_frame(input)].concat());
    let history = loader.into_history();
    for scorer in Scorer::iter() {
        let planner = Planner { scorer, ..Planner::new(history.cluster) };
        planner.create_plan(&history, history.end_time(), None);
        HitRateCurve::at_multiples(&[1.0], &history, &planner, history.end_time(), 1000);
    }
}

#[cfg(test)]
mod tests {
    use nearside_policy::{CacheMode, TablePolicy, TableTags};

    use super::super::encoder::HistoryEncoder;
    use super::*;
    use crate::{ClusterProfile, RemoteReadCost, ScanRecord};

    fn encode_sample_records() -> Vec<u8> {
        let tags = TableTags { cache: None, last: Some("1h") };
        let policy = TablePolicy::new(Default::default(), "", "", CacheMode::Auto, tags);
        let mut scan = ScanRecord::new("sales", "orders", "analyst", vec!["id".into()], 4);
        scan.add_splits(&policy, "dt=2027-01-03", 1000, 2);
        let mut encoder = HistoryEncoder::default();
        for offset_millis in 0..2 {
            encoder.encode_scan(&scan, UnixMillis(1_799_020_800_000 + offset_millis));
        }
        let remote_cost = RemoteReadCost::from_counters([9000, 0, 10, 1000, 10, 1000]);
        Record::ClusterProfile(ClusterProfile { capacity_bytes: 1 << 20, remote_cost })
            .append_to(&mut encoder.buffer);
        encoder.buffer
    }

    /// Existing coordinators have files in this format. A change requires a new version and a migration.
    #[test]
    fn version_1_encoding_is_stable() {
        let file = [format::encode_header(), format::encode_frame(&encode_sample_records())].concat();
        assert_eq!(
            file.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            "6e7361636365737301000000570000004c95e2bf3b3662f2000573616c657300066f7264657273000264740100010102\
             0001901c00000269640203010404036f295fd27ed6e2d00290c01ee807020401060580d0fbefad340507000581d0fbef\
             ad3405070006808040018095f52a64"
        );
    }

    #[test]
    fn mutated_records_cause_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut records = encode_sample_records();
            let start = random.usize(..records.len());
            let replacement: Vec<_> =
                (0..random.usize(..10)).map(|_| random.choice([0, 1, 2, 5, 0xff, 0xff]).unwrap()).collect();
            records.splice(start..(start + random.usize(..3)).min(records.len()), replacement);
            fuzz_history(&records);
        }
    }
}
