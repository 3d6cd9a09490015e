//! The FIFO queues of one tier.

use std::collections::VecDeque;

use enum_map::{Enum, EnumMap};
use strum::{EnumIter, IntoEnumIterator};

use super::Frequency;
use crate::EntryKind;

/// The target size of the protected queue, as a multiple of the size of the probation queue.
const PROTECTED_TO_PROBATION_RATIO: u64 = 9;
/// Footers are exempt from eviction while their size is at most the tier's size divided by this value.
const FOOTER_EXEMPTION_DIVISOR: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, EnumIter)]
pub(crate) enum Queue {
    Probation,
    Protected,
}

pub(crate) trait QueueItem {
    /// Returns the size of the footers in the item. It must not change while the item is queued.
    fn footer_bytes(&self) -> u64;
}

pub(crate) struct EvictionQueues<T> {
    queues: EnumMap<Queue, WeightedFifo<T>>,
    /// Items that are evicted before those of `queues`.
    demoted: WeightedFifo<T>,
}

impl<T> Default for EvictionQueues<T> {
    fn default() -> Self {
        Self { queues: EnumMap::default(), demoted: WeightedFifo::default() }
    }
}

impl<T: QueueItem> EvictionQueues<T> {
    pub(crate) fn total_bytes(&self) -> u64 {
        self.fifos().map(|fifo| fifo.bytes).sum()
    }

    /// Returns the number of reinsertions after which one eviction must ignore frequencies. The bound
    /// is required because readers can increment frequencies as fast as eviction decrements them.
    pub(crate) fn max_reinsertions(&self) -> usize {
        self.fifos().map(|fifo| fifo.items.len()).sum::<usize>() * usize::from(Frequency::MAX)
    }

    /// Returns whether an entry of `kind` is reinserted without decrementing its frequency. This holds
    /// for footers while they are at most a tenth of the tier. Above that, unused footers are evicted.
    pub(crate) fn is_eviction_exempt(&self, kind: EntryKind) -> bool {
        kind == EntryKind::Footer
            && self.fifos().map(|fifo| fifo.footer_bytes).sum::<u64>()
                <= self.total_bytes() / FOOTER_EXEMPTION_DIVISOR
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.fifos().flat_map(|fifo| &fifo.items).map(|(item, _)| item)
    }

    pub(crate) fn push(&mut self, queue: Queue, item: T, bytes: u64) {
        self.queues[queue].push(item, bytes);
    }

    /// Removes the next eviction candidate. The caller either evicts it or reinserts it.
    pub(crate) fn pop(&mut self) -> Option<T> {
        let is_probation_over_target = self.queues[Queue::Probation].bytes * PROTECTED_TO_PROBATION_RATIO
            > self.queues[Queue::Protected].bytes;
        let queue = if is_probation_over_target { Queue::Probation } else { Queue::Protected };
        self.demoted.pop().or_else(|| self.queues[queue].pop()).map(|(item, _)| item)
    }

    /// Removes the items that match `predicate`, and returns each with its queue, which is probation
    /// for a demoted item. `predicate` visits the demoted, probation and protected items in that
    /// order, oldest first.
    pub(crate) fn extract_if(&mut self, mut predicate: impl FnMut(&mut T) -> bool) -> Vec<(Queue, T)> {
        let mut extracted = Vec::new();
        for (queue, fifo) in std::iter::once((Queue::Probation, &mut self.demoted)).chain(&mut self.queues) {
            fifo.remove_if(&mut predicate, |item, _| extracted.push((queue, item)));
        }
        extracted
    }

    /// Moves the items that match `predicate` to the demoted queue.
    pub(crate) fn demote_if(&mut self, mut predicate: impl FnMut(&mut T) -> bool) {
        for queue in Queue::iter() {
            self.queues[queue].remove_if(&mut predicate, |item, bytes| self.demoted.push(item, bytes));
        }
    }

    fn fifos(&self) -> impl Iterator<Item = &WeightedFifo<T>> {
        self.queues.values().chain([&self.demoted])
    }
}

/// A FIFO queue of items with their sizes in bytes.
struct WeightedFifo<T> {
    items: VecDeque<(T, u64)>,
    bytes: u64,
    footer_bytes: u64,
}

impl<T> Default for WeightedFifo<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), bytes: 0, footer_bytes: 0 }
    }
}

impl<T: QueueItem> WeightedFifo<T> {
    fn push(&mut self, item: T, bytes: u64) {
        self.bytes += bytes;
        self.footer_bytes += item.footer_bytes();
        self.items.push_back((item, bytes));
    }

    fn pop(&mut self) -> Option<(T, u64)> {
        self.items.pop_front().inspect(|(item, bytes)| {
            self.bytes -= bytes;
            self.footer_bytes -= item.footer_bytes();
        })
    }

    /// Moves the items that match `predicate` to `consume`, and preserves the order of the others.
    fn remove_if(&mut self, mut predicate: impl FnMut(&mut T) -> bool, mut consume: impl FnMut(T, u64)) {
        for _ in 0..self.items.len() {
            let Some((mut item, bytes)) = self.pop() else { break };
            if predicate(&mut item) {
                consume(item, bytes);
            } else {
                self.push(item, bytes);
            }
        }
    }
}
