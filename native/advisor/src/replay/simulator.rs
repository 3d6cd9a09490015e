//! Replays a trace through the production decision and eviction code. The whole cluster is simulated as
//! one worker.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use nearside_common::{Epoch, ObjectId, Timestamp, UnixMillis};
use nearside_policy::{CapacityFraction, Decision, TablePolicy};
use nearside_store::{EntryKind, EntryMetadata, Object, SimulatedMemoryTier, TableState, Tier};

use super::creation_times::{PartitionCreation, PartitionCreationTimes};
use super::trace::SampledScan;
use super::{Timeline, Trace};
use crate::history::PartitionRead;
use crate::time::DAY;
use crate::{Plan, Planner};

/// The interval between sweeps for expired and demoted entries. A real worker sweeps every minute, which
/// would dominate the time of a replay. Windows end at midnight, so there is also a sweep then.
const SWEEP_INTERVAL: Duration = Duration::from_hours(6);

pub struct Replay<'a> {
    /// Provides the capacity, the rules and the TTL, even if `is_advised` is false.
    pub planner: &'a Planner,
    /// Whether a plan is computed from the preceding days and applied at each midnight.
    pub is_advised: bool,
    /// Whether the new partitions of the advised tables are preloaded after each plan.
    pub preloads: bool,
}

struct SimulatedWorker<'a> {
    trace: &'a Trace<'a>,
    planner: &'a Planner,
    timeline: Timeline,
    tier: SimulatedMemoryTier,
    /// The factor that converts a size in the history to a size in `tier`, whose capacity is fixed.
    size_scale: f64,
    /// The policy and state of each table that has been read, keyed by table index.
    tables: HashMap<usize, (TablePolicy, Arc<TableState>)>,
    /// Keyed by partition index.
    partition_metadata: HashMap<u32, Arc<EntryMetadata>>,
}

impl Replay<'_> {
    /// Replays `trace` and returns `timeline` with the results added. `on_plan` receives each plan and
    /// the time at which it is applied.
    pub fn run(
        &self,
        trace: &Trace<'_>,
        timeline: Timeline,
        mut on_plan: impl FnMut(UnixMillis, &Plan),
    ) -> Timeline {
        let mut worker = SimulatedWorker {
            trace,
            planner: self.planner,
            timeline,
            tier: SimulatedMemoryTier::new(self.planner.ttl),
            size_scale: SimulatedMemoryTier::CAPACITY_BYTES as f64
                / self.planner.cluster.capacity_bytes.max(1) as f64,
            tables: HashMap::default(),
            partition_metadata: HashMap::default(),
        };
        let creation_times = self.preloads.then(|| PartitionCreationTimes::new(trace.history));
        let mut plan = None;
        let mut day_start = trace.history.start_time().start_of_day();
        let mut next_sweep_time = UnixMillis(0);
        for (sampled_scan, items) in trace.iter_scans() {
            let now = sampled_scan.scan.time;
            if now.start_of_day() > day_start {
                day_start = now.start_of_day();
                next_sweep_time = day_start;
                plan = self
                    .is_advised
                    .then(|| self.planner.create_plan(trace.history, day_start, plan.as_ref()));
                plan.iter().for_each(|plan| on_plan(day_start, plan));
            }
            if now >= next_sweep_time {
                worker.tier.tick(now.into());
                if next_sweep_time == day_start
                    && let (Some(plan), Some(creation_times)) = (&plan, &creation_times)
                {
                    worker.preload_partitions(plan, creation_times, day_start);
                }
                next_sweep_time = now.saturating_add(SWEEP_INTERVAL).min(day_start.saturating_add(DAY));
            }
            worker.replay_scan(sampled_scan, items, plan.as_ref());
        }
        worker.timeline
    }
}

impl SimulatedWorker<'_> {
    fn replay_scan(&mut self, sampled_scan: &SampledScan<'_>, items: &[u32], plan: Option<&Plan>) {
        let (trace, history, scan) = (self.trace, self.trace.history, sampled_scan.scan);
        let (table_index, column_indexes) = (history.get_table_index(scan), history.get_column_indexes(scan));
        let now = scan.time;
        self.begin_scan(table_index, column_indexes, plan);
        let capacity_fraction =
            CapacityFraction(sampled_scan.read_bytes / self.planner.cluster.capacity_bytes as f64);
        let sampled_reads =
            history.iter_partition_reads(scan).filter(|read| trace.get_column_bytes(scan, read) > 0.0);
        for (read, items) in sampled_reads.zip(items.chunks(column_indexes.len())) {
            let decision = self.decide_partition(table_index, read, now);
            let decision = capacity_fraction.apply_size_limit(decision, sampled_scan.is_unusual);
            let action = decision.action();
            for item in items {
                let bytes = trace.item_bytes[*item as usize];
                let is_hit = action.serves()
                    && self.tier.read_object(to_object_id(*item), action.eviction_priority(now.into()));
                if !is_hit && action.admits() {
                    self.insert_item(table_index, read, *item, decision, now);
                }
                let (stats, missed_bytes) =
                    (self.timeline.get_stats_mut(now), if is_hit { 0.0 } else { bytes });
                stats.remote_bytes += missed_bytes;
                if matches!(decision, Decision::Advised | Decision::UnadvisedColumns) {
                    stats.window_reads.record_read(bytes, missed_bytes);
                }
                if decision == Decision::Advised {
                    stats.advised_reads.record_read(bytes, missed_bytes);
                }
            }
        }
    }

    fn preload_partitions(
        &mut self,
        plan: &Plan,
        creation_times: &PartitionCreationTimes<'_>,
        day_start: UnixMillis,
    ) {
        let trace = self.trace;
        for (table_index, table) in trace.history.tables.iter().enumerate() {
            let Some(advice) = plan.find_advice(&table.schema, &table.name) else { continue };
            self.begin_scan(table_index, &[], Some(plan));
            for column_index in
                advice.preload_columns.iter().filter_map(|name| table.columns.get_index_of(name))
            {
                for PartitionCreation { time, first_scan, first_read } in
                    creation_times.find_latest_partitions(table_index, day_start)
                {
                    // Data that no query reads has no item. Its preload still counts as remote bytes.
                    let item = trace.item_indexes.get(&(first_read.partition_index, column_index as u32));
                    if let Some(item) = item.filter(|_| *time == day_start) {
                        let decision =
                            self.decide_partition(table_index, first_read, day_start).for_preload();
                        self.insert_item(table_index, first_read, *item, decision, day_start);
                    }
                    let bytes = trace.get_column_bytes(first_scan, first_read);
                    let stats = self.timeline.get_stats_mut(day_start);
                    stats.preloaded_bytes += bytes;
                    stats.remote_bytes += bytes;
                }
            }
        }
    }

    /// Creates the table's state if it is absent, and sets its advice for a scan of `column_indexes`.
    fn begin_scan(&mut self, table_index: usize, column_indexes: &[u32], plan: Option<&Plan>) {
        let table = &self.trace.history.tables[table_index];
        let (policy, _) = self.tables.entry(table_index).or_insert_with(|| {
            let policy = table.create_policy(Arc::clone(&self.planner.rules));
            let state = self.tier.get_or_create_table(&table.schema, &table.name);
            state.set_quota(policy.quota_bytes().map(|bytes| (bytes as f64 * self.size_scale) as u64));
            (policy, state)
        });
        let columns = column_indexes.iter().map(|index| &*table.columns[*index as usize]);
        let advice = plan.and_then(|plan| plan.find_advice(&table.schema, &table.name));
        policy.set_advice(advice.map(|advice| advice.for_scan(columns)));
    }

    /// Returns the decision for the partition of `read`, and updates its demotion time. It must be
    /// called after [`Self::begin_scan`].
    fn decide_partition(&mut self, table_index: usize, read: &PartitionRead, now: UnixMillis) -> Decision {
        let (table, (policy, state)) = (&self.trace.history.tables[table_index], &self.tables[&table_index]);
        let metadata = self.partition_metadata.entry(read.partition_index).or_insert_with(|| {
            Arc::new(EntryMetadata {
                kind: EntryKind::FileRange,
                namespace: "".into(),
                schema: table.schema.clone(),
                table: table.name.clone(),
                partition: read.partition_index.to_string().into(),
                epoch: Epoch(0),
            })
        });
        let result = policy.evaluate_rules(|| read.date(), None, now);
        state.set_demotion_time(&metadata.partition, result.window_end.map(Timestamp::from));
        result.decision
    }

    /// Inserts `item` if the table's quota allows it. It must be called after [`Self::decide_partition`].
    fn insert_item(
        &mut self,
        table_index: usize,
        read: &PartitionRead,
        item: u32,
        decision: Decision,
        now: UnixMillis,
    ) {
        let bytes = self.trace.item_bytes[item as usize];
        let scaled_bytes =
            (bytes * self.size_scale).ceil().min(SimulatedMemoryTier::CAPACITY_BYTES as f64 * 2.0) as u64;
        if self.tables[&table_index].1.check_quota(Tier::Memory, scaled_bytes) {
            let metadata = Arc::clone(&self.partition_metadata[&read.partition_index]);
            let priority = decision.action().eviction_priority(now.into());
            self.tier.insert_object(
                &Object { id: to_object_id(item), metadata },
                scaled_bytes,
                now.into(),
                priority,
            );
            self.timeline.get_stats_mut(now).filled_bytes += bytes;
        }
    }
}

fn to_object_id(item: u32) -> ObjectId {
    u128::from(item).into()
}
