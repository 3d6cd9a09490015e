//! Rebuilds the ring when its members change.

use std::thread::{self, JoinHandle};

use nearside_common::{Fault, FaultScope, MemoryBudget, Reservation};

use crate::{Member, Ring};

/// A ring of at most this size, about 30 nodes, takes a few milliseconds to build and is built on the
/// calling thread. A larger ring is built on a background thread.
const MAX_INLINE_BUILD_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Membership {
    /// The members of the latest ring, which may still be under construction.
    target_members: Vec<Member>,
    pending_build: Option<(JoinHandle<Ring>, Reservation)>,
    ring: Ring,
    ring_reservation: Option<Reservation>,
    generation: u64,
}

impl Membership {
    /// Returns the current ring, which is the previous one while a background build runs.
    pub(crate) fn ring(&self) -> &Ring {
        &self.ring
    }

    /// Returns a number that increases each time that the ring is replaced.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    /// Starts to build a new ring if `members` differ from those of the latest one. The ring's reservation
    /// includes `extra_bytes`. After a failure, which is recorded in `faults`, the current ring stays in use.
    pub(crate) fn update_members(
        &mut self,
        members: Vec<Member>,
        extra_bytes: u64,
        budget: &MemoryBudget,
        faults: &FaultScope,
    ) {
        self.install_finished_ring();
        if members != self.target_members
            && self.pending_build.is_none()
            && let Err(message) = self.start_build(members, extra_bytes, budget)
        {
            faults.record_fault(Fault::DroppedFill, message);
        }
    }

    /// Installs the result of the background build if it has finished. Returns whether the ring changed.
    pub(crate) fn install_finished_ring(&mut self) -> bool {
        if let Some((thread, reservation)) = self.pending_build.take_if(|(thread, _)| thread.is_finished())
            && let Ok(ring) = thread.join()
        {
            self.install_ring(ring, reservation);
            return true;
        }
        false
    }

    fn start_build(
        &mut self,
        members: Vec<Member>,
        extra_bytes: u64,
        budget: &MemoryBudget,
    ) -> Result<(), String> {
        let (ring_bytes, node_count) = (Ring::estimate_bytes(&members), members.len());
        let reservation = budget.reserve(ring_bytes + extra_bytes).ok_or_else(|| {
            format!(
                "Cannot reserve {ring_bytes} bytes for the hash ring of {node_count} nodes \
                 ({} of {} bytes in use). Increase nearside.memory-size.",
                budget.used_bytes(),
                budget.limit()
            )
        })?;
        let target_members = members.clone();
        if ring_bytes <= MAX_INLINE_BUILD_BYTES {
            self.install_ring(Ring::new(members), reservation);
        } else {
            let thread = thread::Builder::new().name("nearside-ring".into()).spawn(|| Ring::new(members));
            let thread = thread.map_err(|error| {
                format!("Cannot start a thread to build the hash ring of {node_count} nodes: {error}")
            })?;
            self.pending_build = Some((thread, reservation));
        }
        self.target_members = target_members;
        Ok(())
    }

    fn install_ring(&mut self, ring: Ring, reservation: Reservation) {
        self.ring = ring;
        self.ring_reservation = Some(reservation);
        self.generation += 1;
    }
}
