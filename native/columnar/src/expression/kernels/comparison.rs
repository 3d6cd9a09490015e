//! Comparison operators and `IN` lists.

use std::cmp::Ordering;
use std::collections::HashSet;

use foldhash::fast::RandomState;

use super::Test;
use super::numbers::to_float;
use crate::expression::values::{Truths, Values};
use crate::selection::RowMask;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::expression) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `IS NOT DISTINCT FROM`.
    Identical,
}

/// How the slots of a type are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::expression) enum Domain {
    Integer,
    Float,
    String,
}

pub(in crate::expression) fn compare_values(
    comparison: Comparison,
    domain: Domain,
    left: &Values,
    right: &Values,
    rows: RowMask,
    arena: &[u8],
) -> Truths {
    let present_rows = right.select_present(left.select_present(rows));
    let passed = match domain {
        Domain::Integer => compare_rows(comparison, present_rows, |row| (left.slots[row], right.slots[row])),
        Domain::Float => compare_rows(comparison, present_rows, |row| {
            (to_float(left.slots[row]), to_float(right.slots[row]))
        }),
        Domain::String => compare_rows(comparison, present_rows, |row| {
            (left.get_string(row, arena), right.get_string(row, arena))
        }),
    };
    let (undecided, nulls) = (left.undecided | right.undecided, left.nulls | right.nulls);
    let mut truths = Truths { may_be_true: passed, may_be_false: present_rows - passed, ..Truths::default() };
    if comparison == Comparison::Identical {
        truths.may_be_true |= left.nulls & right.nulls;
        truths.may_be_false |= nulls - (left.nulls & right.nulls);
    } else {
        truths.may_be_null = nulls;
    }
    truths.union(Truths { may_fail: left.may_fail | right.may_fail, ..Truths::from_undecided(undecided) })
}

#[inline]
fn compare_rows<T: PartialOrd>(
    comparison: Comparison,
    rows: RowMask,
    get_operands: impl Fn(usize) -> (T, T),
) -> RowMask {
    macro_rules! select_by {
        ($test:expr) => {
            rows.select_rows(|row| {
                let (left, right) = get_operands(row);
                $test(&left, &right)
            })
        };
    }
    let is_nan = |value: &T| value.partial_cmp(value) != Some(Ordering::Equal);
    match comparison {
        Comparison::Equal => select_by!(T::eq),
        Comparison::NotEqual => select_by!(T::ne),
        Comparison::Less => select_by!(T::lt),
        Comparison::LessOrEqual => select_by!(T::le),
        Comparison::Greater => select_by!(T::gt),
        Comparison::GreaterOrEqual => select_by!(T::ge),
        Comparison::Identical => select_by!(|left, right| left == right || is_nan(left) && is_nan(right)),
    }
}

pub(in crate::expression) fn create_integer_set(members: impl Iterator<Item = i64>) -> Test {
    let members: HashSet<_, RandomState> = members.collect();
    Box::new(move |values, rows, _| rows.select_rows(|row| members.contains(&values.slots[row])).into())
}

pub(in crate::expression) fn create_string_set(members: impl Iterator<Item = Vec<u8>>) -> Test {
    let members: HashSet<_, RandomState> = members.collect();
    // Most strings are rejected by their length, without being hashed.
    let get_length_bit = |string: &[u8]| 1u64 << (string.len() % 64);
    let length_bits = members.iter().fold(0, |bits, member| bits | get_length_bit(member));
    Box::new(move |values, rows, workspace| {
        let is_member = |string: &[u8]| length_bits & get_length_bit(string) != 0 && members.contains(string);
        rows.select_rows(|row| is_member(values.get_string(row, workspace.arena))).into()
    })
}
