//! Decides which position on the ring each worker holds.
//!
//! A position is the key from which a ring member's points are computed. It is normally the key of the
//! worker's own id. A worker that replaces another one takes over that worker's position instead, so the
//! ring does not change and the other workers keep their data.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{HostKey, Member, NodeKey};

/// The number of workers that are not on the ring and whose last position is remembered.
const MAX_RETIRED_COUNT: usize = 1024;

/// The seed of a snapshot's checksum. A snapshot of another version therefore fails its checksum.
const SNAPSHOT_VERSION: u64 = 1;

/// A node that can run splits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    pub key: NodeKey,
    pub host: HostKey,
    pub weight: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Live,
    /// The worker left at this time, less than a grace period ago.
    Absent(Instant),
    /// The worker has weight 0, or has been absent for a grace period.
    Retired,
}

/// A worker's claim to a position. Several workers claim the same position if one replaced another.
#[derive(Clone, Copy)]
struct Claim {
    worker: Worker,
    position: NodeKey,
    /// When the position was added to the ring, or `None` if it was restored from a snapshot at which it
    /// was older than the grace period.
    added_at: Option<Instant>,
    status: Status,
}

impl Claim {
    fn is_retired(&self) -> bool {
        self.status == Status::Retired
    }
}

#[derive(Serialize, Deserialize)]
struct SavedClaim {
    worker: Worker,
    position: NodeKey,
    is_recently_added: bool,
    is_retired: bool,
}

#[derive(Default)]
pub(crate) struct Positions {
    grace_period: Duration,
    /// At most one claim for each worker, oldest first. After an update, no two live workers claim the
    /// same position.
    claims: Vec<Claim>,
}

impl Positions {
    pub(crate) fn new(grace_period: Duration) -> Self {
        Self { grace_period, claims: Vec::new() }
    }

    /// Applies the differences between `live_workers` and the workers of the previous call.
    pub(crate) fn update_workers(&mut self, live_workers: &[Worker], now: Instant) {
        let mut workers: BTreeMap<_, _> = live_workers.iter().map(|worker| (worker.key, *worker)).collect();
        self.update_statuses(&workers, now);
        self.remove_superseded_claims();
        for claim in &self.claims {
            workers.remove(&claim.worker.key);
        }
        let mut new_workers: Vec<_> = workers.into_values().filter(|worker| worker.weight > 0.0).collect();

        let mut vacancies = self.find_vacancies();
        // A worker on the same host may have its predecessor's disks. One with the same weight has exactly
        // its predecessor's points.
        let criteria: [fn(&Worker, &Worker) -> bool; 4] = [
            |old, new| old.host == new.host && old.weight == new.weight,
            |old, new| old.host == new.host,
            |old, new| old.weight == new.weight,
            |_, _| true,
        ];
        for is_match in criteria {
            new_workers.retain(|worker| {
                let index = vacancies.iter().position(|vacancy| is_match(&vacancy.worker, worker));
                if let Some(index) = index {
                    self.take_over(vacancies.remove(index), *worker);
                }
                index.is_none()
            });
        }
        for vacancy in vacancies {
            if let Some(Claim { worker, position, .. }) = self.find_surge_claim(&vacancy, now) {
                self.claims.retain(|claim| claim.position != position);
                self.take_over(vacancy, worker);
            }
        }
        self.add_positions(new_workers, now);
        self.remove_oldest_retired_claims();
    }

    /// Returns the members of the ring, sorted by position.
    pub(crate) fn list_members(&self) -> Vec<Member> {
        let holders = self.get_holders().into_iter();
        holders.map(|(position, worker)| Member { key: position, weight: worker.weight }).collect()
    }

    /// Returns the worker that holds each position: the live one, or else the one that claimed it last.
    pub(crate) fn get_holders(&self) -> BTreeMap<NodeKey, Worker> {
        let absent_claims = self.claims.iter().filter(|claim| matches!(claim.status, Status::Absent(_)));
        absent_claims.chain(self.iter_live_claims()).map(|claim| (claim.position, claim.worker)).collect()
    }

    pub(crate) fn size_bytes(&self) -> u64 {
        (self.claims.capacity() * size_of::<Claim>()) as u64
    }

    /// Serializes the claims, followed by a checksum. The result does not change when a worker leaves or
    /// returns within the grace period.
    pub(crate) fn create_snapshot(&self, now: Instant) -> Vec<u8> {
        let to_saved_claim = |claim: &Claim| SavedClaim {
            worker: claim.worker,
            position: claim.position,
            is_recently_added: claim.added_at.is_some_and(|time| now - time < self.grace_period),
            is_retired: claim.is_retired(),
        };
        let saved_claims: Vec<_> = self.claims.iter().map(to_saved_claim).collect();
        let mut snapshot = Vec::new();
        postcard::to_extend(&saved_claims, &mut snapshot).expect("serializing to a Vec cannot fail");
        snapshot.extend(xxh3_64_with_seed(&snapshot, SNAPSHOT_VERSION).to_le_bytes());
        snapshot
    }

    /// Replaces the claims with those of `snapshot`, as if all workers had left at `now`.
    pub(crate) fn restore_snapshot(&mut self, snapshot: &[u8], now: Instant) -> Result<(), InvalidSnapshot> {
        let (body, _) = (snapshot.split_last_chunk())
            .filter(|(body, checksum)| xxh3_64_with_seed(body, SNAPSHOT_VERSION).to_le_bytes() == **checksum)
            .ok_or(InvalidSnapshot)?;
        let saved_claims: Vec<SavedClaim> = postcard::from_bytes(body).map_err(|_| InvalidSnapshot)?;
        let to_claim = |saved: SavedClaim| Claim {
            worker: saved.worker,
            position: saved.position,
            added_at: saved.is_recently_added.then_some(now),
            status: if saved.is_retired { Status::Retired } else { Status::Absent(now) },
        };
        self.claims = saved_claims.into_iter().map(to_claim).collect();
        Ok(())
    }

    fn iter_live_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.status == Status::Live)
    }

    fn update_statuses(&mut self, live_workers: &BTreeMap<NodeKey, Worker>, now: Instant) {
        for claim in &mut self.claims {
            let live_worker = live_workers.get(&claim.worker.key);
            claim.worker = *live_worker.unwrap_or(&claim.worker);
            claim.status = match (live_worker, claim.status) {
                (Some(worker), _) if worker.weight > 0.0 => Status::Live,
                (None, Status::Live) if !self.grace_period.is_zero() => Status::Absent(now),
                (None, Status::Absent(since)) if now - since < self.grace_period => Status::Absent(since),
                _ => Status::Retired,
            };
        }
    }

    /// A worker that returns within the grace period gets its position back, because its disks still hold
    /// that data. Its successor then has no claim. After the grace period, the successor keeps the position.
    fn remove_superseded_claims(&mut self) {
        let ring_positions = self.get_holders();
        let mut live_positions = HashSet::new();
        self.claims.retain(|claim| match claim.status {
            Status::Live => live_positions.insert(claim.position),
            Status::Absent(_) => true,
            Status::Retired => !ring_positions.contains_key(&claim.position),
        });
    }

    /// Returns the latest claim to each position that is on the ring and has no live worker.
    fn find_vacancies(&self) -> Vec<Claim> {
        let mut seen_positions: HashSet<_> = self.iter_live_claims().map(|claim| claim.position).collect();
        let claims = self.claims.iter().rev().filter(|claim| !claim.is_retired());
        claims.filter(|claim| seen_positions.insert(claim.position)).copied().collect()
    }

    fn take_over(&mut self, vacancy: Claim, worker: Worker) {
        self.claims.push(Claim { worker, status: Status::Live, ..vacancy });
    }

    /// Returns the claim of a worker that probably joined to replace the holder of `vacancy`
    /// before that one left, as in a rolling update with surge. Such a worker has the same weight, and its
    /// position was added within the grace period. The vacant position must be more than twice as old, so
    /// that workers which started together do not count as each other's replacements.
    fn find_surge_claim(&self, vacancy: &Claim, now: Instant) -> Option<Claim> {
        let vacancy_age = vacancy.added_at.map_or(Duration::MAX, |time| now - time);
        let max_age = self.grace_period.min(vacancy_age / 2);
        self.iter_live_claims().copied().find(|claim| {
            claim.worker.weight == vacancy.worker.weight
                && claim.added_at.is_some_and(|time| now - time < max_age)
        })
    }

    /// Gives each worker the position of its own key, or a derived one if another worker has claimed that.
    fn add_positions(&mut self, workers: Vec<Worker>, now: Instant) {
        let used_positions: HashSet<_> = self.claims.iter().map(|claim| claim.position).collect();
        for worker in workers {
            let mut position = worker.key;
            while used_positions.contains(&position) {
                position = position.derive_key();
            }
            self.claims.push(Claim { worker, position, added_at: Some(now), status: Status::Live });
        }
    }

    fn remove_oldest_retired_claims(&mut self) {
        let retired_count = self.claims.iter().filter(|claim| claim.is_retired()).count();
        let excess_count = retired_count.saturating_sub(MAX_RETIRED_COUNT);
        self.claims.extract_if(.., |claim| claim.is_retired()).take(excess_count).for_each(drop);
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the checksum or the format version does not match")]
pub struct InvalidSnapshot;
