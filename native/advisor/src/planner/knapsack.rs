//! Solves the multiple-choice knapsack problem: select at most one item from each class, so that the
//! total value is maximal and the total size is within the capacity.
//!
//! The linear relaxation is solved greedily, by taking the segments of each class's convex hull in order
//! of descending slope. Its value is an upper bound of the optimum, and rounding its solution down nearly
//! always loses less than 1%. If a few large items cause a greater loss, their classes are searched by
//! dynamic programming, with a precision that guarantees [`MIN_APPROXIMATION_RATIO`].

use std::cmp::Ordering;
use std::ops::{Add, Sub};

/// The value of a solution is at least this fraction of its upper bound.
const MIN_APPROXIMATION_RATIO: f64 = 0.99;
/// A class is searched if its most valuable item exceeds this fraction of the optimum's lower bound.
const LARGE_CLASS_FRACTION: f64 = 0.005;
/// The fraction of the optimum's lower bound that the search may lose by merging similar states. The sum
/// of this and [`LARGE_CLASS_FRACTION`] must be less than `1 - MIN_APPROXIMATION_RATIO`.
const MAX_MERGE_LOSS_FRACTION: f64 = 0.004;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Item {
    pub(super) size: f64,
    pub(super) value: f64,
}

#[derive(Debug)]
pub(super) struct Solution {
    /// The index of the selected item in each class.
    pub(super) selections: Vec<Option<usize>>,
    pub(super) value: f64,
    /// An upper bound of the value of every solution.
    pub(super) upper_bound: f64,
}

/// The segment between two consecutive items on the convex hull of a class.
struct HullSegment {
    class: usize,
    /// `None` for the first segment, which starts at the origin.
    from_item: Option<usize>,
    to_item: usize,
    delta: Item,
}

/// The linear relaxation of the problem for a set of classes.
struct Relaxation {
    /// The hull segments of all classes, by descending slope.
    segments: Vec<HullSegment>,
    /// Element `i` is the sum of the deltas of `segments[..i]`.
    prefix_sums: Vec<Item>,
}

/// A partial solution for the classes that have been searched so far.
#[derive(Clone, Copy, Default)]
struct SearchState {
    total: Item,
    /// The index of the state in the previous stage that this state extends.
    parent_index: usize,
    /// The selected item of the most recently searched class.
    selection: Option<usize>,
}

pub(super) fn solve(classes: &[Vec<Item>], capacity: f64) -> Solution {
    let get_feasible_items = |class: usize| {
        let items = classes[class].iter().copied().enumerate();
        items.filter(move |(_, item)| item.size <= capacity && item.value > 0.0)
    };
    let get_max_value =
        |class: usize| get_feasible_items(class).map(|(_, item)| item.value).fold(0.0, f64::max);

    let relaxation = Relaxation::new(0..classes.len(), get_feasible_items);
    let (upper_bound, shadow_price) = relaxation.solve_fractional(capacity);
    let mut selections = vec![None; classes.len()];
    let value = relaxation.select_greedily(capacity, &mut selections);
    let greedy_solution = Solution { selections, value, upper_bound };
    if value >= upper_bound * MIN_APPROXIMATION_RATIO {
        return greedy_solution;
    }

    // This is at most the optimum, and at least half of `upper_bound`.
    let lower_bound = (0..classes.len()).map(get_max_value).fold(value, f64::max);
    let (large_classes, small_classes): (Vec<_>, Vec<_>) =
        (0..classes.len()).partition(|class| get_max_value(*class) > lower_bound * LARGE_CLASS_FRACTION);
    let merge_tolerance = lower_bound * MAX_MERGE_LOSS_FRACTION / large_classes.len() as f64;
    // Lagrangian bound: if each unit of size costs `shadow_price`, a class adds at most its surplus.
    let get_surplus = |class| {
        get_feasible_items(class).map(|(_, item)| item.value - shadow_price * item.size).fold(0.0, f64::max)
    };
    let mut remaining_surplus: f64 = (0..classes.len()).map(get_surplus).sum();
    let mut stages = vec![vec![SearchState::default()]];
    for class in &large_classes {
        remaining_surplus -= get_surplus(*class);
        let can_reach_lower_bound = |total: Item| {
            total.size <= capacity
                && total.value + shadow_price * (capacity - total.size) + remaining_surplus
                    >= lower_bound * (1.0 - MAX_MERGE_LOSS_FRACTION)
        };
        stages.push(extend_states(
            &stages[stages.len() - 1],
            &remove_dominated_items(get_feasible_items(*class).collect()),
            can_reach_lower_bound,
            merge_tolerance,
        ));
    }

    let relaxation = Relaxation::new(small_classes.into_iter(), get_feasible_items);
    let get_upper_bound =
        |state: &SearchState| state.total.value + relaxation.solve_fractional(capacity - state.total.size).0;
    let final_states = stages[large_classes.len()].iter().copied();
    let Some(mut state) =
        final_states.max_by(|left, right| get_upper_bound(left).total_cmp(&get_upper_bound(right)))
    else {
        return greedy_solution;
    };
    let total = state.total;
    let upper_bound = upper_bound.min(get_upper_bound(&state) + lower_bound * MAX_MERGE_LOSS_FRACTION);
    let mut selections = vec![None; classes.len()];
    for (class, previous_stage) in large_classes.iter().zip(&stages).rev() {
        selections[*class] = state.selection;
        state = previous_stage[state.parent_index];
    }
    let value = total.value + relaxation.select_greedily(capacity - total.size, &mut selections);
    if value > greedy_solution.value {
        Solution { selections, value, upper_bound }
    } else {
        Solution { upper_bound, ..greedy_solution }
    }
}

/// Extends each of `states` with each of the `items` of one class, and with no item. The result is sorted
/// by size, and the value of each state exceeds that of the previous state by more than `merge_tolerance`.
fn extend_states(
    states: &[SearchState],
    items: &[(usize, Item)],
    is_viable: impl Fn(Item) -> bool,
    merge_tolerance: f64,
) -> Vec<SearchState> {
    let choices = items.iter().map(|(index, item)| (Some(*index), *item)).chain([(None, Item::default())]);
    let mut next_states = Vec::new();
    for (selection, item) in choices {
        let extended_states = (states.iter().enumerate()).map(|(parent_index, state)| SearchState {
            total: state.total + item,
            parent_index,
            selection,
        });
        next_states.extend(extended_states.filter(|state| is_viable(state.total)));
    }
    next_states.sort_by(|left, right| left.total.compare_by_size(right.total));
    next_states.dedup_by(|larger, smaller| larger.total.value <= smaller.total.value + merge_tolerance);
    next_states
}

impl Item {
    fn slope(self) -> f64 {
        self.value / self.size
    }

    /// Orders by ascending size, and then by descending value.
    fn compare_by_size(self, other: Self) -> Ordering {
        self.size.total_cmp(&other.size).then(other.value.total_cmp(&self.value))
    }
}

impl Add for Item {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { size: self.size + other.size, value: self.value + other.value }
    }
}

impl Sub for Item {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { size: self.size - other.size, value: self.value - other.value }
    }
}

impl Relaxation {
    fn new<I: Iterator<Item = (usize, Item)>>(
        classes: impl Iterator<Item = usize>,
        get_items: impl Fn(usize) -> I,
    ) -> Self {
        let mut segments: Vec<_> =
            classes.flat_map(|class| compute_convex_hull(class, get_items(class).collect())).collect();
        segments.sort_by(|left, right| right.delta.slope().total_cmp(&left.delta.slope()));
        let mut prefix_sums = vec![Item::default()];
        segments
            .iter()
            .for_each(|segment| prefix_sums.push(prefix_sums[prefix_sums.len() - 1] + segment.delta));
        Self { segments, prefix_sums }
    }

    /// Returns the maximum value if the last segment may be taken partially, and the slope of that segment.
    fn solve_fractional(&self, capacity: f64) -> (f64, f64) {
        let whole_segment_count = self.prefix_sums.partition_point(|sum| sum.size <= capacity) - 1;
        let slope = self.segments.get(whole_segment_count).map_or(0.0, |segment| segment.delta.slope());
        let sum = self.prefix_sums[whole_segment_count];
        (sum.value + slope * (capacity - sum.size), slope)
    }

    /// Takes each segment that fits in `capacity`, updates `selections`, and returns the total value.
    fn select_greedily(&self, capacity: f64, selections: &mut [Option<usize>]) -> f64 {
        let mut total = Item::default();
        for segment in &self.segments {
            if selections[segment.class] == segment.from_item && total.size + segment.delta.size <= capacity {
                selections[segment.class] = Some(segment.to_item);
                total = total + segment.delta;
            }
        }
        total.value
    }
}

/// Sorts the (index, item) pairs by size, and removes each item that has no more value than a smaller one.
fn remove_dominated_items(mut items: Vec<(usize, Item)>) -> Vec<(usize, Item)> {
    items.sort_by(|left, right| left.1.compare_by_size(right.1));
    items.dedup_by(|larger, smaller| larger.1.value <= smaller.1.value);
    items
}

/// Returns the upper convex hull of the (index, item) pairs of `class`, starting at the origin.
fn compute_convex_hull(class: usize, items: Vec<(usize, Item)>) -> Vec<HullSegment> {
    // Each segment is paired with the item at which it ends.
    let mut hull: Vec<(HullSegment, Item)> = Vec::new();
    for (to_item, item) in remove_dominated_items(items) {
        let get_delta = |last: Option<&(HullSegment, Item)>| item - last.map_or_default(|(_, end)| *end);
        while hull.last().is_some_and(|last| last.0.delta.slope() < get_delta(Some(last)).slope()) {
            hull.pop();
        }
        let from_item = hull.last().map(|(segment, _)| segment.to_item);
        hull.push((HullSegment { class, from_item, to_item, delta: get_delta(hull.last()) }, item));
    }
    hull.into_iter().map(|(segment, _)| segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve_exhaustively(classes: &[Vec<Item>], capacity: f64) -> f64 {
        let Some((first, rest)) = classes.split_first() else { return 0.0 };
        let feasible_items = first.iter().filter(|item| item.size <= capacity);
        let values = feasible_items.map(|item| item.value + solve_exhaustively(rest, capacity - item.size));
        values.fold(solve_exhaustively(rest, capacity), f64::max)
    }

    fn solve_and_check(classes: &[Vec<Item>], capacity: f64) -> Solution {
        let solution = solve(classes, capacity);
        let selected_items = classes
            .iter()
            .zip(&solution.selections)
            .filter_map(|(items, selection)| Some(items[(*selection)?]));
        let total = selected_items.fold(Item::default(), Item::add);
        assert!(total.size <= capacity && (total.value - solution.value).abs() <= total.value * 1e-9);
        assert!(
            solution.value >= solution.upper_bound * MIN_APPROXIMATION_RATIO,
            "{solution:?} for {classes:?} with capacity {capacity}"
        );
        solution
    }

    #[test]
    fn upper_bound_is_at_least_the_exhaustive_optimum() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..3000 {
            let mut generate_item = || {
                let scale = random.choice([1, 1000]).unwrap();
                let size = f64::from(random.u32(0..100) * scale);
                let value = if random.bool() { size } else { f64::from(random.u32(0..100) * scale) };
                Item { size, value }
            };
            let classes: Vec<Vec<_>> =
                (0..7).map(|class| (0..class % 4).map(|_| generate_item()).collect()).collect();
            let capacity = f64::from(random.u32(0..200_000));
            let upper_bound = solve_and_check(&classes, capacity).upper_bound;
            let optimum = solve_exhaustively(&classes, capacity);
            assert!(upper_bound >= optimum * (1.0 - 1e-9), "{classes:?} with capacity {capacity}");
        }
    }

    #[test]
    fn many_similar_large_items_do_not_take_exponential_time() {
        let create_item =
            |index: u32| Item { size: f64::from(10_000 + index), value: f64::from(10_000 + index) };
        let classes: Vec<_> = (0..300).map(|index| vec![create_item(index)]).collect();
        let solution = solve_and_check(&classes, 109_000.0);
        assert_eq!(solution.selections.iter().flatten().count(), 10);
    }
}
