//! A snapshot of a catalog's metrics.

use enum_map::{Enum, EnumMap};
use nearside_common::Fault;
use nearside_store::Disk;
use strum::IntoStaticStr;

use crate::{Cache, Counter};

/// A metric of the node's memory or of a catalog's disks. Each converts to the name that users see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ResourceMetric {
    MemoryUsedBytes,
    MemoryMaxBytes,
    /// Fetched bytes that wait for version validation or for a disk write.
    PendingFillBytes,
    DiskUsedBytes,
    DiskMaxBytes,
    DroppedFills,
    CorruptReads,
    DiskErrors,
    /// Panics that were caught.
    InternalErrors,
    /// The number of disks that are still loading their index.
    Recovering,
}

#[derive(Clone, Debug)]
pub struct CacheStatistics {
    pub counters: EnumMap<Counter, u64>,
    pub resources: EnumMap<ResourceMetric, u64>,
}

impl CacheStatistics {
    /// Returns the name and value of each metric, in a fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counters = self.counters.iter().map(|(counter, value)| (counter.into(), *value));
        counters.chain(self.resources.iter().map(|(metric, value)| (metric.into(), *value)))
    }

    pub fn get_by_name(&self, metric_name: &str) -> Option<u64> {
        self.iter().find(|(name, _)| *name == metric_name).map(|(_, value)| value)
    }
}

impl Cache {
    pub fn collect_statistics(&self) -> CacheStatistics {
        let counters = self.counters.sum_stripes();
        let sum_disks =
            |get_value: fn(&Disk) -> u64| self.store.disks().iter().map(|disk| get_value(disk)).sum();
        let fault_counts = &self.resources.fault_counts;
        // Bytes move from validation to a write queue and then to a disk. The three are read in that order,
        // so bytes that move during the snapshot are not missed.
        let resources = EnumMap::from_fn(|metric| match metric {
            ResourceMetric::MemoryUsedBytes => self.memory().used_bytes(),
            ResourceMetric::MemoryMaxBytes => self.memory().limit(),
            ResourceMetric::PendingFillBytes => {
                let unvalidated_bytes = self.resources.pending_fill_pool.used_bytes();
                let queued_bytes: u64 = sum_disks(Disk::queued_bytes);
                unvalidated_bytes + queued_bytes
            }
            ResourceMetric::DiskUsedBytes => sum_disks(Disk::used_bytes),
            ResourceMetric::DiskMaxBytes => self.disk_capacity_bytes(),
            ResourceMetric::DroppedFills => fault_counts.get(Fault::DroppedFill),
            ResourceMetric::CorruptReads => fault_counts.get(Fault::Corruption),
            ResourceMetric::DiskErrors => fault_counts.get(Fault::DiskError),
            ResourceMetric::InternalErrors => fault_counts.get(Fault::Panic),
            ResourceMetric::Recovering => sum_disks(|disk| disk.is_recovering().into()),
        });
        CacheStatistics { counters, resources }
    }
}
