//! `regexp_like` and `regexp_extract`.

use std::slice;

use regex_automata::meta::{Cache, Regex};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, MatchKind, Span};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Dot, Hir, HirKind, Look};

use super::regex_dialect::{Translation, translate_pattern};
use super::search::{find_invalid_rows, find_non_ascii_rows, find_rows};
use super::{Function, Test};
use crate::expression::values::{Matches, NoValue, Values, to_range, to_slot};
use crate::selection::RowMask;

/// The limit on the nesting of groups, classes and repetitions. Compilation recurses through them.
const MAX_NESTING_DEPTH: u32 = 32;
/// The limit on the size of each compiled automaton.
const MAX_AUTOMATON_BYTES: usize = 256 << 10;
/// The capacity of the state cache of each lazy DFA.
const DFA_CACHE_BYTES: usize = 128 << 10;
/// The memory for the searches of one evaluator: up to three lazy DFAs, and the backtracker's bitmap.
const SEARCH_BYTES: usize = 3 * DFA_CACHE_BYTES + (256 << 10);
/// The limit on the number of capture groups, which multiplies the memory of a search.
const MAX_GROUP_COUNT: usize = 32;

/// The prefilter's literals start at one of this many leading parts of a pattern.
const MAX_PREFILTER_STARTS: usize = 24;
/// A prefilter expands only classes of at most this size. It is smaller than `\s`, `\d` and `\w`, whose
/// non-ASCII members are not in the pattern.
const MAX_PREFILTER_CLASS_SIZE: usize = 4;

pub(in crate::expression) struct RegexKernel {
    regex: Regex,
    /// Finds literals of which every match contains one.
    prefilter: Option<Prefilter>,
    translation: Translation,
    /// The index of this expression's cache in the workspace.
    cache_index: usize,
}

impl RegexKernel {
    /// Returns `None` if `pattern` is outside the supported subset or exceeds a limit.
    pub(in crate::expression) fn compile(pattern: &str, cache_index: usize) -> Option<Self> {
        let translation = translate_pattern(pattern)?;
        let hir =
            ParserBuilder::new().nest_limit(MAX_NESTING_DEPTH).build().parse(&translation.pattern).ok()?;
        if has_ambiguous_repetition(&hir)
            || find_ending(&hir, Ending::Other) == Ending::BoundaryAfterDotStar
            || hir.properties().explicit_captures_len() > MAX_GROUP_COUNT
        {
            return None;
        }
        let config = Regex::config()
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES))
            .onepass_size_limit(Some(MAX_AUTOMATON_BYTES))
            .hybrid_cache_capacity(DFA_CACHE_BYTES);
        let regex = Regex::builder().configure(config).build_from_hir(&hir).ok()?;
        Some(Self { regex, prefilter: create_prefilter(&hir), translation, cache_index })
    }

    pub(in crate::expression) fn size_bytes(&self) -> usize {
        // The simulation of the automaton stores the groups of each state.
        self.regex.memory_usage() * (1 + self.regex.captures_len())
            + self.prefilter.as_ref().map_or(0, Prefilter::memory_usage)
            + SEARCH_BYTES
    }

    pub(in crate::expression) fn into_test(self) -> Test {
        Box::new(move |values, rows, workspace| {
            let (arena, cache) = (workspace.arena.as_slice(), self.get_cache(workspace.regex_caches));
            let mut matches = self.find_candidates(values, rows, arena);
            matches.passed.retain(|row| {
                let input = Input::new(values.get_string(row, arena)).earliest(true);
                self.regex.search_half_with(cache, &input).is_some()
            });
            matches
        })
    }

    /// Returns `regexp_extract`, or `None` if the pattern has no group `group_index`.
    pub(in crate::expression) fn into_extraction(self, group_index: usize) -> Option<Function> {
        if group_index >= self.regex.captures_len() {
            return None;
        }
        let depends_on_text_end =
            group_index > 0 && (self.translation.has_end_anchor || self.translation.has_word_boundary);
        Some(Box::new(move |values, rows, workspace| {
            let (arena, cache) = (workspace.arena.as_slice(), self.get_cache(workspace.regex_caches));
            let candidates = self.find_candidates(values, rows, arena);
            values.undecided |= candidates.undecided;
            values.nulls |= rows - candidates.passed - candidates.undecided;
            let mut offsets = vec![None; 2 * (group_index + 1)];
            let mut find_group = |text: &[u8]| {
                offsets.fill(None);
                self.regex.search_slots_with(cache, &Input::new(text), &mut offsets)?;
                let get_offset =
                    |index: usize| offsets[index].as_ref().map(|offset: &NonMaxUsize| offset.get());
                Some((get_offset(1)?, get_offset(2 * group_index).zip(get_offset(2 * group_index + 1))))
            };
            values.map_slots(candidates.passed, |_, slot| {
                let range = to_range(slot);
                let text = &arena[range.clone()];
                let (match_end, group) = find_group(text).ok_or(NoValue::Null)?;
                // RE2J finds the groups in a second search, whose text ends one byte after the match.
                if depends_on_text_end
                    && match_end + 1 < text.len()
                    && find_group(&text[..=match_end]) != Some((match_end, group))
                {
                    return Err(NoValue::Undecided);
                }
                group.map(|(start, end)| to_slot(range.start + start..range.start + end)).ok_or(NoValue::Null)
            });
            Ok(())
        }))
    }

    fn get_cache<'a>(&self, caches: &'a mut [Option<Cache>]) -> &'a mut Cache {
        caches[self.cache_index].get_or_insert_with(|| self.regex.create_cache())
    }

    /// Returns the rows that must be searched, and the rows on which the engine's libraries may differ
    /// from this one. No other row has a match.
    fn find_candidates(&self, values: &Values, rows: RowMask, arena: &[u8]) -> Matches {
        let translation = &self.translation;
        let mut undecided = match translation.ignores_case {
            true => find_non_ascii_rows(values, rows, arena),
            false => find_invalid_rows(values, rows, arena),
        };
        let candidates = self.prefilter.as_ref().map_or(rows, |prefilter| {
            let find = |haystack: &[u8]| Some(prefilter.find(haystack, Span::from(0..haystack.len()))?.start);
            find_rows(values, rows, arena, 1, find)
        });
        if translation.has_unicode_classes || translation.has_word_boundary || translation.has_end_anchor {
            undecided |= find_non_ascii_rows(values, candidates, arena);
        }
        if translation.has_space_class {
            undecided |= find_rows(values, candidates, arena, 1, |haystack| memchr::memchr(0x0b, haystack));
        }
        if translation.has_end_anchor {
            undecided |= candidates.select_rows(|row| values.get_string(row, arena).ends_with(b"\n"));
        }
        Matches { passed: candidates - undecided, undecided }
    }
}

/// Returns whether `hir` repeats an expression that can be empty or is itself a repetition. Backtracking
/// engines and automata choose different matches for those.
fn has_ambiguous_repetition(hir: &Hir) -> bool {
    let is_ambiguous = matches!(hir.kind(), HirKind::Repetition(repetition)
        if repetition.sub.properties().minimum_len().is_none_or(|length| length == 0)
            || matches!(repetition.sub.kind(), HirKind::Repetition(_)));
    is_ambiguous || hir.kind().subs().iter().any(has_ambiguous_repetition)
}

/// How a match can end. If `.*` reaches the end of the text, Joni tests a directly following `\b` or `\B`
/// against the wrong character.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Other,
    DotStar,
    BoundaryAfterDotStar,
}

/// Returns the greatest ending of any match of `hir` that follows a match with the ending `previous`.
fn find_ending(hir: &Hir, previous: Ending) -> Ending {
    match hir.kind() {
        HirKind::Literal(_) | HirKind::Class(_) => Ending::Other,
        HirKind::Look(Look::WordAscii | Look::WordAsciiNegate) if previous != Ending::Other => {
            Ending::BoundaryAfterDotStar
        }
        HirKind::Look(_) | HirKind::Empty => previous,
        HirKind::Capture(capture) => find_ending(&capture.sub, previous),
        HirKind::Concat(parts) => parts.iter().fold(previous, |ending, part| find_ending(part, ending)),
        HirKind::Alternation(branches) => {
            branches.iter().map(|branch| find_ending(branch, previous)).max().unwrap_or(previous)
        }
        HirKind::Repetition(repetition) => {
            let is_dot = [Dot::AnyChar, Dot::AnyCharExceptLF].map(Hir::dot).contains(&repetition.sub);
            let ending = if is_dot && repetition.max.is_none() {
                Ending::DotStar
            } else {
                find_ending(&repetition.sub, previous)
            };
            if repetition.min == 0 { ending.max(previous) } else { ending }
        }
    }
}

/// Chooses the most selective set of literals that starts at a part of the concatenation `hir`.
fn create_prefilter(mut hir: &Hir) -> Option<Prefilter> {
    while let HirKind::Capture(capture) = hir.kind() {
        hir = &capture.sub;
    }
    let parts = if let HirKind::Concat(parts) = hir.kind() { parts } else { slice::from_ref(hir) };
    let mut extractor = Extractor::new();
    extractor.limit_class(MAX_PREFILTER_CLASS_SIZE);
    let candidates = (0..parts.len().min(MAX_PREFILTER_STARTS)).filter_map(|start| {
        let mut literals = extractor
            .extract(&Hir::concat(parts[start..].iter().take(MAX_PREFILTER_STARTS).cloned().collect()));
        literals.make_inexact();
        literals.optimize_for_prefix_by_preference();
        // One literal is found faster than several, and a literal of eight bytes is selective enough.
        let min_length = literals.min_literal_len().filter(|length| *length >= 2)?;
        Some((min_length.min(8) + if literals.len()? == 1 { 2 } else { 0 }, literals))
    });
    let (_, literals) = candidates.max_by_key(|(score, _)| *score)?;
    Prefilter::new(MatchKind::LeftmostFirst, literals.literals()?).filter(Prefilter::is_fast)
}
