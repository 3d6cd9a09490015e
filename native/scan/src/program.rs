//! Compiles the conjuncts of a filter once for all splits that have it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nearside_columnar::{
    BoundPredicate, BufferBudget, CompiledConjunct, ConjunctSet, Expression, ExpressionKind, Leaf, LeafKind,
    OutOfMemory, Projection, SqlType,
};
use nearside_common::{BufferReservation, MemoryBudget, hash_fields};
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::evaluator::EvaluatorMemo;
use crate::keys::{KeyHash, hash_expression};
use crate::request::{Conjunct, ScanColumn};

/// Further conjuncts of a filter are left to the engine.
const MAX_CONJUNCTS: usize = 64;
/// The maximum number of subexpressions of one filter that can be stored as columns.
const MAX_SUBEXPRESSIONS: usize = 16;

const MAX_CACHED_PROGRAMS: usize = 64;
/// A program holds literals and column values, so it is released soon after its last use.
const MAX_IDLE_DURATION: Duration = Duration::from_secs(5);

/// The compiled form of a request's conjuncts.
pub(crate) struct FilterProgram {
    pub(crate) conjuncts: Vec<ProgramConjunct>,
    /// A cursor reads the subexpression at index `n` as the `n`th column after those of the request.
    pub(crate) subexpressions: Vec<Subexpression>,
    /// The columns that kernels read, in ascending order.
    pub(crate) kernel_column_indexes: Vec<usize>,
    /// The memory of the program. It also bounds the search state that each scan adds.
    pub(crate) size_bytes: usize,
    last_use_time: Mutex<Instant>,
    _reservation: BufferReservation,
}

pub(crate) struct ProgramConjunct {
    /// Identifies the conjunct's value in stored keys. `None` if the conjunct is left to the engine.
    pub(crate) hash: Option<KeyHash>,
    pub(crate) may_fail: bool,
    /// The subexpressions that the conjunct's stored predicate reads. Empty if it has none.
    pub(crate) subexpression_indexes: Vec<usize>,
    /// `None` unless the engine's evaluator decides the conjunct.
    pub(crate) memo: Option<Mutex<EvaluatorMemo>>,
    prototype: Mutex<CompiledConjunct>,
}

pub(crate) struct Subexpression {
    pub(crate) hash: KeyHash,
    pub(crate) leaves: [Leaf; 2],
    pub(crate) column_indexes: Vec<usize>,
    prototype: Mutex<Projection>,
}

impl Subexpression {
    pub(crate) fn create_projection(&self) -> Projection {
        self.prototype.lock().clone()
    }
}

impl FilterProgram {
    /// `conjuncts` must be valid for `columns`.
    fn compile(
        conjuncts: &[Conjunct],
        columns: &[ScanColumn],
        memory: &MemoryBudget,
    ) -> Result<Self, OutOfMemory> {
        let mut compiler = Compiler { columns, subexpressions: Vec::new(), size_bytes: size_of::<Self>() };
        let (mut compiled_conjuncts, mut is_blocked) = (Vec::new(), false);
        for (index, conjunct) in conjuncts.iter().enumerate() {
            let expression = conjunct.expression.as_ref().filter(|_| !is_blocked && index < MAX_CONJUNCTS);
            let compiled = compiler.compile_conjunct(index, conjunct, expression);
            // No later conjunct could drop a row, because this one might fail on any row.
            is_blocked |= compiled.hash.is_none() && compiled.may_fail;
            compiled_conjuncts.push(compiled);
        }
        let mut kernel_column_indexes = Vec::new();
        for conjunct in compiled_conjuncts.iter_mut().filter(|conjunct| conjunct.memo.is_none()) {
            let predicate = conjunct.prototype.get_mut().predicate.as_ref();
            kernel_column_indexes.extend(predicate.into_iter().flat_map(BoundPredicate::column_indexes));
        }
        kernel_column_indexes.sort_unstable();
        kernel_column_indexes.dedup();
        Ok(Self {
            _reservation: BufferBudget::for_serving(memory).reserve(compiler.size_bytes)?,
            size_bytes: compiler.size_bytes,
            conjuncts: compiled_conjuncts,
            subexpressions: compiler.subexpressions,
            kernel_column_indexes,
            last_use_time: Mutex::new(Instant::now()),
        })
    }

    /// Returns the state with which one scan evaluates the conjuncts.
    pub(crate) fn create_conjunct_set(&self) -> ConjunctSet {
        ConjunctSet::new(self.conjuncts.iter().map(|conjunct| conjunct.prototype.lock().clone()))
    }

    /// Returns a hash of everything that determines which rows the kernels rule out.
    pub(crate) fn hash_kernel_conjuncts(&self) -> KeyHash {
        let mut bytes = Vec::new();
        for conjunct in &self.conjuncts {
            bytes.extend(conjunct.hash.filter(|_| conjunct.memo.is_none()).unwrap_or_default());
            bytes.push(conjunct.may_fail.into());
        }
        hash_fields(&[&bytes]).to_le_bytes()
    }
}

struct Compiler<'a> {
    columns: &'a [ScanColumn],
    subexpressions: Vec<Subexpression>,
    size_bytes: usize,
}

impl Compiler<'_> {
    /// `expression` is that of `conjunct`, or `None` to leave the conjunct to the engine.
    fn compile_conjunct(
        &mut self,
        index: usize,
        conjunct: &Conjunct,
        expression: Option<&Expression>,
    ) -> ProgramConjunct {
        let mut compiled = CompiledConjunct { may_fail: conjunct.may_fail, ..CompiledConjunct::default() };
        let mut subexpression_indexes = Vec::new();
        if let Some(expression) = expression {
            compiled.predicate = self.compile_predicate(expression);
            if let Some(bound) = &compiled.predicate {
                compiled.may_fail &= bound.predicate().can_fail();
                let mut rewritten = expression.clone();
                self.substitute_subexpressions(&mut rewritten, conjunct, &mut subexpression_indexes);
                if !subexpression_indexes.is_empty() {
                    compiled.stored_predicate = self.compile_predicate(&rewritten);
                }
                subexpression_indexes.retain(|_| compiled.stored_predicate.is_some());
            } else if conjunct.has_evaluator {
                compiled.predicate = self.compile_engine_predicate(index, expression);
                compiled.uses_evaluator = compiled.predicate.is_some();
            }
        }
        self.size_bytes += size_of::<ProgramConjunct>();
        ProgramConjunct {
            hash: (expression.filter(|_| compiled.predicate.is_some()))
                .map(|expression| hash_expression(expression, &conjunct.settings, self.columns)),
            may_fail: compiled.may_fail,
            subexpression_indexes,
            memo: compiled.uses_evaluator.then(Mutex::default),
            prototype: Mutex::new(compiled),
        }
    }

    fn compile_predicate(&mut self, expression: &Expression) -> Option<BoundPredicate> {
        BoundPredicate::compile(expression)
            .ok()
            .inspect(|bound| self.size_bytes += bound.predicate().size_bytes())
    }

    /// Returns `None` unless the only input of `expression` is a string column.
    fn compile_engine_predicate(&mut self, id: usize, expression: &Expression) -> Option<BoundPredicate> {
        let [column_index] = expression.collect_column_indexes()[..] else { return None };
        let [Leaf { kind: LeafKind::Bytes, .. }] = self.columns[column_index].leaves[..] else { return None };
        let kind = ExpressionKind::EnginePredicate { id, column_index };
        self.compile_predicate(&Expression { sql_type: SqlType::Boolean, kind })
    }

    /// Replaces each outermost part of `expression` that is worth storing with its stored column, and
    /// appends the index of that subexpression to `indexes`.
    fn substitute_subexpressions(
        &mut self,
        expression: &mut Expression,
        conjunct: &Conjunct,
        indexes: &mut Vec<usize>,
    ) {
        if expression.is_worth_storing()
            && let Some(index) = self.intern_subexpression(expression, conjunct)
        {
            expression.kind = ExpressionKind::StoredValue(self.columns.len() + index);
            indexes.extend((!indexes.contains(&index)).then_some(index));
            return;
        }
        for child in expression.children_mut() {
            self.substitute_subexpressions(child, conjunct, indexes);
        }
    }

    fn intern_subexpression(&mut self, expression: &Expression, conjunct: &Conjunct) -> Option<usize> {
        let hash = hash_expression(expression, &conjunct.settings, self.columns);
        if let Some(index) = self.subexpressions.iter().position(|subexpression| subexpression.hash == hash) {
            return Some(index);
        }
        let column_indexes = expression.collect_column_indexes();
        if column_indexes.is_empty() || self.subexpressions.len() == MAX_SUBEXPRESSIONS {
            return None;
        }
        let projection = Projection::compile(expression).ok()?;
        self.size_bytes += size_of::<Subexpression>() + projection.size_bytes();
        let leaves = projection.stored_leaves();
        self.subexpressions.push(Subexpression {
            hash,
            leaves,
            column_indexes,
            prototype: Mutex::new(projection),
        });
        Some(self.subexpressions.len() - 1)
    }
}

/// The programs that a catalog's scans have used recently.
pub(crate) struct ProgramCache(
    Cache<u128, Arc<FilterProgram>, quick_cache::UnitWeighter, foldhash::fast::RandomState>,
);

impl ProgramCache {
    pub(crate) fn new() -> Self {
        let capacity = MAX_CACHED_PROGRAMS;
        Self(Cache::with(
            capacity,
            capacity as u64,
            quick_cache::UnitWeighter,
            Default::default(),
            Default::default(),
        ))
    }

    /// Returns `None` if all `conjuncts` are left to the engine, or if the memory for the program cannot
    /// be reserved. `conjuncts` must be valid for `columns`.
    pub(crate) fn get_or_compile(
        &self,
        conjuncts: &[Conjunct],
        columns: &[ScanColumn],
        memory: &MemoryBudget,
    ) -> Option<Arc<FilterProgram>> {
        if conjuncts.iter().all(|conjunct| conjunct.expression.is_none()) {
            return None;
        }
        let compile_program = || FilterProgram::compile(conjuncts, columns, memory).map(Arc::new);
        let program = self.0.get_or_insert_with(&hash_program(conjuncts, columns), compile_program).ok()?;
        *program.last_use_time.lock() = Instant::now();
        program.conjuncts.iter().any(|conjunct| conjunct.hash.is_some()).then_some(program)
    }

    /// Releases the programs that no scan holds and that no scan has requested recently.
    pub(crate) fn remove_idle_programs(&self, now: Instant) {
        self.0.retain(|_, program| {
            Arc::strong_count(program) > 1 || now < *program.last_use_time.lock() + MAX_IDLE_DURATION
        });
    }
}

/// Unlike a stored key, this hash includes column indexes, because compiled predicates contain them.
fn hash_program(conjuncts: &[Conjunct], columns: &[ScanColumn]) -> u128 {
    let write_column = |column_index: usize, output: &mut Vec<u8>| {
        output.extend(column_index.to_le_bytes());
        output.extend(columns[column_index].key.as_bytes());
    };
    let mut bytes = columns.len().to_le_bytes().to_vec();
    for Conjunct { expression, settings, may_fail, has_evaluator } in conjuncts {
        bytes.extend([expression.is_some(), *may_fail, *has_evaluator].map(u8::from));
        bytes.extend(hash_fields(&[settings.as_bytes()]).to_le_bytes());
        if let Some(expression) = expression {
            expression.write_canonical(&mut bytes, &write_column);
        }
    }
    hash_fields(&[&bytes])
}
