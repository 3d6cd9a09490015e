//! The conjuncts of one scan, with the cached conditions and subexpressions of its current chunk.

use std::sync::Arc;

use nearside_cache::Source;
use nearside_columnar::{BufferBudget, ConjunctSet, Cursor, OutOfMemory};
use nearside_common::{BufferReservation, ObjectId};

use crate::admission::AdmissionTracker;
use crate::chunk_source::ServedChunks;
use crate::conditions::Condition;
use crate::context::ScanContext;
use crate::keys::KeyHash;
use crate::program::FilterProgram;
use crate::subexpressions::SubexpressionChunk;

pub(crate) struct ScanConjuncts {
    context: Arc<ScanContext>,
    tracker: Arc<AdmissionTracker>,
    pub(crate) program: Arc<FilterProgram>,
    pub(crate) set: ConjunctSet,
    /// One for each conjunct that is not left to the engine. Empty unless a cursor is applying them.
    conditions: Vec<Condition>,
    /// One for each subexpression of the program. Empty unless a cursor is applying the conjuncts to columns.
    subexpressions: Vec<SubexpressionChunk>,
    /// The conjuncts that compute their subexpressions from the source columns in the current chunk.
    computing_conjunct_indexes: Vec<usize>,
    /// Covers the search state of `set`. `None` until a conjunct may be evaluated.
    reservation: Option<BufferReservation>,
}

impl ScanConjuncts {
    /// Returns `None` if all conjuncts of the scan are left to the engine.
    pub(crate) fn new(context: &Arc<ScanContext>, tracker: &Arc<AdmissionTracker>) -> Option<Self> {
        let program = context.program.clone()?;
        Some(Self {
            context: Arc::clone(context),
            tracker: Arc::clone(tracker),
            set: program.create_conjunct_set(),
            program,
            conditions: Vec::new(),
            subexpressions: Vec::new(),
            computing_conjunct_indexes: Vec::new(),
            reservation: None,
        })
    }

    /// Returns whether [`Self::begin_chunk`] has been called for the current cursor.
    pub(crate) fn is_active(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Returns the conjuncts for evaluation, after reserving their memory.
    pub(crate) fn reserve_set(&mut self) -> Result<&mut ConjunctSet, OutOfMemory> {
        if self.reservation.is_none() {
            let budget = BufferBudget::for_serving(self.context.entries.memory());
            self.reservation = Some(budget.reserve(self.program.size_bytes)?);
        }
        Ok(&mut self.set)
    }

    /// Prepares to filter `row_count` rows, which `rows_hash` identifies, and imports their conditions.
    pub(crate) fn begin_chunk(&mut self, rows_hash: &KeyHash, row_count: usize) -> Result<(), OutOfMemory> {
        self.reserve_set()?;
        let entries = &self.context.entries;
        self.set.begin_chunk(row_count, BufferBudget::for_serving(entries.memory()))?;
        for (index, conjunct) in self.program.conjuncts.iter().enumerate() {
            if let Some(hash) = &conjunct.hash {
                self.conditions.push(Condition::look_up(entries, rows_hash, hash, index, &mut self.set));
            }
            if let Some(memo) = &conjunct.memo {
                memo.lock().record_served_rows(row_count as u64);
            }
        }
        Ok(())
    }

    /// Adds to `chunks` the subexpressions that are cached or admitted, and lets the conjuncts read them.
    pub(crate) fn attach_subexpressions(
        &mut self,
        rows_hash: &KeyHash,
        cursor: &mut Cursor,
        chunks: &mut ServedChunks,
        source: &mut impl Source,
    ) {
        let (context, program) = (&*self.context, &*self.program);
        self.subexpressions = (program.subexpressions.iter())
            .map(|subexpression| SubexpressionChunk::new(context, rows_hash, subexpression))
            .collect();
        chunks.subexpressions = self.subexpressions.iter().map(|chunk| chunk.look_up(context)).collect();
        for condition in &self.conditions {
            let conjunct_index = condition.conjunct_index();
            let indexes = &program.conjuncts[conjunct_index].subexpression_indexes;
            // With a cached condition, the conjunct probably reads no column at all.
            for &index in indexes.iter().filter(|_| !condition.is_cached()) {
                if chunks.subexpressions[index].is_none() {
                    let subexpression = &program.subexpressions[index];
                    chunks.subexpressions[index] = self.subexpressions[index].try_fill(
                        subexpression,
                        &self.tracker,
                        cursor,
                        chunks,
                        source,
                    );
                }
            }
            if indexes.iter().any(|index| chunks.subexpressions[*index].is_none()) {
                self.computing_conjunct_indexes.push(conjunct_index);
            } else if !indexes.is_empty() {
                self.set.enable_stored_predicate(conjunct_index);
            }
        }
    }

    /// Publishes the conditions of the current chunk, and records the cost of its subexpressions.
    pub(crate) fn finish_chunk(&mut self, source: &mut impl Source) {
        if self.is_active() && self.context.entries.check_can_publish(source) {
            for condition in &self.conditions {
                condition.publish_outcomes(&self.context.entries, &mut self.set);
            }
            for &conjunct_index in &self.computing_conjunct_indexes {
                let cost = self.set.get_chunk_cost(conjunct_index);
                for index in &self.program.conjuncts[conjunct_index].subexpression_indexes {
                    self.subexpressions[*index].record_cost(&self.context, &self.tracker, cost);
                }
            }
        }
        self.discard_chunk();
    }

    /// Ends the current chunk without publishing anything.
    pub(crate) fn discard_chunk(&mut self) {
        self.conditions.clear();
        self.subexpressions.clear();
        self.computing_conjunct_indexes.clear();
    }

    /// Returns the ids of the records that the current chunk uses.
    pub(crate) fn record_ids(&self) -> impl Iterator<Item = ObjectId> {
        let subexpression_ids = self.subexpressions.iter().map(SubexpressionChunk::object_id);
        self.conditions.iter().map(Condition::object_id).chain(subexpression_ids)
    }
}
