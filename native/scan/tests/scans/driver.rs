//! A test engine that executes the steps of a scan, and checks the rows of each scan that completes.

use std::ops::{ControlFlow, Range};

use nearside_cache::FileReader;
use nearside_columnar::testing::{PageWriter, Predicate, Value, decode_leaf};
use nearside_scan::{
    ConjunctStatistics, FillAbortReason, FillKind, LeafId, LeafKind, OutOfMemory, PageReport, Speculation,
    SplitScan, Step,
};

use crate::expressions::{TestEvaluator, is_needed};
use crate::query::{InjectedFault, Query};
use crate::remote::RemoteFile;

const MAX_STEP_COUNT: usize = 100;

#[derive(Default)]
pub(crate) struct ScanResult {
    /// All steps except the final `Done`.
    pub(crate) steps: Vec<Step>,
    /// The values that the engine received for each projected column, before it filtered them again.
    pub(crate) columns: Vec<Vec<Value>>,
    pub(crate) page_row_counts: Vec<usize>,
    /// The values of the first filter's column in the rows that were selected for a fragment.
    pub(crate) fragment_values: Vec<Value>,
    /// The versions that [`decode_leaf`] reported for the served pages.
    pub(crate) dictionary_versions: Vec<u64>,
    /// The speculation of each `Read` and `Fill` step.
    pub(crate) speculations: Vec<Speculation>,
    pub(crate) physical_input_bytes: u64,
    pub(crate) conjunct_statistics: Vec<ConjunctStatistics>,
    /// The number of values that the engine's evaluator received.
    pub(crate) evaluated_value_count: usize,
}

impl ScanResult {
    /// Returns the variant names of the steps, separated by spaces.
    pub(crate) fn format_steps(&self) -> String {
        let get_name = |step| format!("{step:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        self.steps.iter().map(get_name).collect::<Vec<String>>().join(" ")
    }

    pub(crate) fn row_count(&self) -> usize {
        self.page_row_counts.iter().sum()
    }
}

/// Each method that returns [`ControlFlow`] breaks if the engine stops the scan early.
pub(crate) struct Driver<'a> {
    query: &'a Query<'a>,
    file: &'a FileReader,
    remote: &'a mut RemoteFile,
    scan: SplitScan,
    /// One writer for each projected column. Empty while the scan's inputs are empty.
    writers: Vec<PageWriter<'a>>,
    result: ScanResult,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(
        query: &'a Query<'a>,
        file: &'a FileReader,
        remote: &'a mut RemoteFile,
        scan: SplitScan,
    ) -> Self {
        let result = ScanResult { columns: vec![Vec::new(); query.columns.len()], ..ScanResult::default() };
        Self { query, file, remote, scan, writers: Vec::new(), result }
    }

    pub(crate) fn run_scan(mut self) -> ScanResult {
        if self.run_steps().is_continue() {
            self.assert_rows();
        }
        ScanResult {
            physical_input_bytes: self.scan.physical_input_bytes(),
            conjunct_statistics: self.scan.collect_conjunct_statistics(),
            ..self.result
        }
    }

    fn run_steps(&mut self) -> ControlFlow<()> {
        self.set_dynamic_filter_if_due();
        loop {
            let is_injected = |fault| self.query.fault == Some((self.result.steps.len(), fault));
            self.remote.version.modified_millis += i64::from(is_injected(InjectedFault::FileReplaced));
            self.remote.should_panic = is_injected(InjectedFault::Panic);
            if self.scan.get_fill_columns(FillKind::Fragment).is_none() {
                self.writers.clear();
            }
            let step = self.scan.next_step(self.remote);
            self.remote.should_panic = false;
            if step == Step::Done {
                return ControlFlow::Continue(());
            }
            assert!(
                self.result.steps.len() < MAX_STEP_COUNT,
                "The scan did not end within {MAX_STEP_COUNT} steps"
            );
            self.result.steps.push(step.clone());
            self.execute_step(step)?;
        }
    }

    fn execute_step(&mut self, step: Step) -> ControlFlow<()> {
        let (query, table) = (self.query, self.query.table);
        match step {
            Step::Done => {}
            Step::ListRowGroups(range) => {
                let row_groups: Vec<_> =
                    table.find_row_groups(&range).iter().map(|(row_group, _)| *row_group).collect();
                if let Some(row_groups) = (query.list_row_groups)(&row_groups) {
                    let layouts =
                        row_groups.into_iter().map(|row_group| query.create_layout(row_group)).collect();
                    self.scan.set_row_groups(layouts, self.remote).unwrap();
                }
            }
            Step::Probe(range) => {
                if table.find_row_groups(&range).iter().all(|(_, rows)| self.can_prune(rows)) {
                    self.scan.skip_batch();
                }
            }
            Step::Read(range) => self.read_range(&range, true)?,
            Step::Resume { range, served_row_count } => {
                self.scan.record_fallback_read();
                let row_groups = table.find_row_groups(&range);
                let rows =
                    row_groups[0].1.start + served_row_count as usize..row_groups[row_groups.len() - 1].1.end;
                self.process_page(&self.get_table_values(rows.clone()), rows.len(), 0)?;
            }
            Step::Fill(range) => self.read_range(&range, false)?,
            Step::Serve => self.serve_pages()?,
        }
        ControlFlow::Continue(())
    }

    /// Returns the values of each projected column in `rows` of the table.
    fn get_table_values(&self, rows: Range<usize>) -> Vec<&'a [Value]> {
        self.query
            .columns
            .iter()
            .map(|column| &self.query.table.columns[*column].values[rows.clone()])
            .collect()
    }

    /// Returns whether none of `rows` of the table passes the static filters.
    fn can_prune(&self, rows: &Range<usize>) -> bool {
        let columns = self.get_table_values(rows.clone());
        !(0..rows.len())
            .any(|row| self.query.filters.iter().all(|filter| self.matches_row(filter, &columns, row)))
    }

    fn matches_row(&self, predicate: &Predicate, columns: &[&[Value]], row: usize) -> bool {
        let kind = self.query.table.columns[predicate.column_index].kinds[0];
        predicate.matches(kind, &columns[self.query.get_projection_index(predicate)][row])
    }

    fn read_range(&mut self, range: &Range<u64>, allows_pruning: bool) -> ControlFlow<()> {
        let (query, mut page_row_counts, mut read_bytes) =
            (self.query, self.query.page_row_counts.iter().cycle(), 0);
        self.result.speculations.push(self.scan.speculation());
        for (row_group, mut rows) in query.table.find_row_groups(range) {
            if allows_pruning && !rows.is_empty() && self.can_prune(&rows) {
                continue;
            }
            self.file
                .read(row_group.offset..row_group.offset + query.table.group_bytes, self.remote)
                .unwrap();
            read_bytes += query.table.group_bytes;
            // The reader reads each column entirely for the first page of a row group.
            let mut column_bytes = query.extent.file_bytes;
            while !rows.is_empty() {
                let page = rows.start..rows.end.min(rows.start + page_row_counts.next().unwrap());
                rows.start = page.end;
                self.process_page(
                    &self.get_table_values(page.clone()),
                    page.len(),
                    std::mem::take(&mut column_bytes),
                )?;
            }
        }
        if query.records_reads {
            self.scan.record_read(read_bytes);
        }
        ControlFlow::Continue(())
    }

    fn serve_pages(&mut self) -> ControlFlow<()> {
        let mut evaluator = TestEvaluator { conjuncts: &self.query.conjuncts, value_count: 0 };
        while let Some(row_count) = self.scan.advance_page(&mut evaluator).unwrap() {
            self.result.evaluated_value_count += std::mem::take(&mut evaluator.value_count);
            let (cursor, table) = (self.scan.cursor_mut().unwrap(), self.query.table);
            let decode_column = |(column_index, table_index): (usize, &usize)| {
                let (kinds, id) =
                    (&table.columns[*table_index].kinds, LeafId { column_index, leaf_index: 0 });
                match row_count {
                    0 => Vec::new(),
                    _ => decode_leaf(cursor, kinds, id, row_count, &mut self.result.dictionary_versions),
                }
            };
            let page: Vec<_> = self.query.columns.iter().enumerate().map(decode_column).collect();
            self.process_page(&page.iter().map(Vec::as_slice).collect::<Vec<_>>(), row_count, 0)?;
        }
        ControlFlow::Continue(())
    }

    /// Passes `page` to the fills and then to the query. The reader has read `column_bytes` for each column.
    fn process_page(&mut self, page: &[&[Value]], row_count: usize, column_bytes: u64) -> ControlFlow<()> {
        if self.append_to_fills(page, row_count).is_err() {
            for kind in [FillKind::Columns, FillKind::Fragment] {
                self.scan.abort_fill(kind, FillAbortReason::Failed);
            }
        }
        let get_bytes =
            |column| (row_count > 0 && !self.query.lazy_columns.contains(column)).then_some(column_bytes);
        let column_bytes: Vec<_> = self.query.columns.iter().map(get_bytes).collect();
        self.scan.record_page(&PageReport {
            row_count: row_count as u64,
            column_bytes: &column_bytes,
            other_bytes: 0,
        });
        self.result
            .columns
            .iter_mut()
            .zip(page)
            .for_each(|(column, values)| column.extend_from_slice(values));
        self.result.page_row_counts.push(row_count);
        self.set_dynamic_filter_if_due();
        match self.query.fault == Some((self.result.steps.len() - 1, InjectedFault::EarlyStop)) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn append_to_fills(&mut self, page: &[&[Value]], row_count: usize) -> Result<(), OutOfMemory> {
        let [fills_columns, fills_fragment] =
            [FillKind::Columns, FillKind::Fragment].map(|kind| self.scan.get_fill_columns(kind).is_some());
        if !fills_columns && !fills_fragment {
            return Ok(());
        }
        self.write_inputs(page, &Vec::from_iter(0..row_count as i32))?;
        let mut selected_rows = self.scan.select_rows(row_count);
        self.scan.append_to_fill(FillKind::Columns, row_count);
        if fills_fragment {
            if let Some(filter) = self.query.filters.first() {
                let filtered_column = page[self.query.get_projection_index(filter)];
                self.result
                    .fragment_values
                    .extend(selected_rows.iter().map(|row| filtered_column[*row as usize].clone()));
            }
            if !self.scan.get_conjunct_columns().is_empty() {
                self.write_inputs(page, &selected_rows)?;
                let indexes = self.scan.select_fragment_rows(selected_rows.len());
                selected_rows = indexes.into_iter().map(|index| selected_rows[index as usize]).collect();
            }
            self.write_inputs(page, &selected_rows)?;
            self.scan.append_to_fill(FillKind::Fragment, selected_rows.len());
        }
        Ok(())
    }

    fn write_inputs(&mut self, page: &[&[Value]], rows: &[i32]) -> Result<(), OutOfMemory> {
        let query = self.query;
        if self.writers.is_empty() {
            self.writers.extend(query.columns.iter().map(|table_index| {
                let column = &query.table.columns[*table_index];
                let has_string_dictionary =
                    query.uses_string_dictionaries && column.kinds.contains(&LeafKind::Bytes);
                PageWriter::new(column, has_string_dictionary || query.date_columns.contains(table_index))
            }));
        }
        self.writers.iter_mut().enumerate().try_for_each(|(column_index, writer)| {
            let values = rows.iter().map(|row| &page[column_index][*row as usize]).collect();
            writer.write_page(values, &mut self.scan, |scan, leaf_index| {
                scan.get_input_writer(LeafId { column_index, leaf_index })
            })
        })
    }

    fn set_dynamic_filter_if_due(&mut self) {
        if let Some((page_count, predicate)) = &self.query.dynamic_filter
            && *page_count == self.result.page_row_counts.len()
        {
            self.scan
                .set_dynamic_filters(&[self.query.create_filter(predicate, &predicate.encode_ranges())])
                .unwrap();
        }
    }

    /// Asserts that the received rows that pass all filters equal the split's rows that pass them, in order.
    /// A row on which a conjunct raises an error counts as passing.
    fn assert_rows(&self) {
        let row_groups = self.query.table.find_row_groups(&self.query.split);
        let split_rows =
            row_groups.first().zip(row_groups.last()).map_or(0..0, |(first, last)| first.1.start..last.1.end);
        let expected_columns = self.get_table_values(split_rows.clone());
        let actual_columns: Vec<_> = self.result.columns.iter().map(Vec::as_slice).collect();
        let predicates =
            self.query.filters.iter().chain(self.query.dynamic_filter.iter().map(|(_, predicate)| predicate));
        let find_matching_rows = |columns: &[&[Value]], row_count: usize| -> Vec<_> {
            (0..row_count)
                .filter(|row| predicates.clone().all(|predicate| self.matches_row(predicate, columns, *row)))
                .filter(|row| is_needed(&self.query.conjuncts, &self.query.columns, columns, *row))
                .collect()
        };
        let expected_rows = find_matching_rows(&expected_columns, split_rows.len());
        let actual_rows = find_matching_rows(&actual_columns, self.result.row_count());
        assert_eq!(
            actual_rows.len(),
            expected_rows.len(),
            "Number of matching rows after {}",
            self.result.format_steps()
        );
        for (column_index, (actual, expected)) in actual_columns.iter().zip(expected_columns).enumerate() {
            for (actual_row, expected_row) in actual_rows.iter().zip(&expected_rows) {
                assert_eq!(
                    actual[*actual_row], expected[*expected_row],
                    "Row {expected_row} of column {column_index}"
                );
            }
        }
    }
}
