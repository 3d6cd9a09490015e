//! Configures jemalloc, which allocates all native memory, and bounds the freed pages that it retains.

use std::ptr::null_mut;

use nearside_common::{MemoryBudget, memory_fractions};
use nearside_engine::AllocatorHooks;
use tikv_jemalloc_ctl::{Access, Name, epoch, stats};

pub(crate) const HOOKS: AllocatorHooks = AllocatorHooks { trim: trim_freed_pages, get_resident_bytes };

/// jemalloc's page map has 8 bytes for each page of 4 KiB.
const MAPPED_BYTES_PER_PAGE_MAP_BYTE: usize = 512;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// jemalloc reads this C string when it initializes.
///
/// - There is one arena, so memory that one thread evicts can be reused by another thread's fill.
/// - Thread caches are disabled. The engine has hundreds of threads, and each cache would hold about
///   100 kB outside the budget. Four bin shards for each small size class limit contention instead.
/// - The background thread returns freed pages to the operating system while the cache is idle.
/// - Huge pages are not enabled. A virtual machine may have returned them to its host, and then fills
///   are much slower.
#[expect(unsafe_code, reason = "jemalloc is configured through this exported symbol")]
#[unsafe(export_name = "_rjem_malloc_conf")]
static ALLOCATOR_SETTINGS: &u8 =
    &c"narenas:1,tcache:false,bin_shards:1-256:4,background_thread:true,dirty_decay_ms:2000"
        .to_bytes_with_nul()[0];

/// Returns the physical memory that the allocator holds, including its metadata and freed pages, or zero
/// if its statistics cannot be read.
#[expect(unsafe_code, reason = "the safe wrapper does not have stats.metadata_rtree")]
fn get_resident_bytes() -> u64 {
    let read_statistics = || {
        epoch::advance()?;
        // jemalloc counts each 2 MiB leaf of its page map as resident, but touches only the slots in use.
        // SAFETY: this statistic is a `size_t`, and it is only read.
        let page_map_bytes = unsafe { Name::<usize>::from_c_str(c"stats.metadata_rtree") }?.read()?;
        let touched_bytes =
            (stats::mapped::read()? + stats::retained::read()?) / MAPPED_BYTES_PER_PAGE_MAP_BYTE;
        Ok::<_, tikv_jemalloc_ctl::Error>(
            stats::resident::read()? - page_map_bytes.saturating_sub(touched_bytes),
        )
    };
    read_statistics().unwrap_or(0) as u64
}

/// Returns all freed pages to the operating system if the resident memory, plus the reservations that are
/// not allocated yet, exceeds the limit by more than the permitted overshoot. Below that threshold the
/// pages are retained, because a fill into a new page is much slower.
#[expect(unsafe_code, reason = "the safe wrapper cannot make a call without a value")]
fn trim_freed_pages(budget: &MemoryBudget) {
    let resident_bytes = get_resident_bytes();
    let unallocated_bytes = budget.used_bytes().saturating_sub(stats::allocated::read().unwrap_or(0) as u64);
    if resident_bytes + unallocated_bytes
        > budget.limit() + budget.limit_for(memory_fractions::ALLOCATOR_OVERSHOOT)
    {
        // SAFETY: the name is a C string, the index 4096 selects all arenas, and a purge takes no buffers.
        unsafe {
            tikv_jemalloc_sys::mallctl(c"arena.4096.purge".as_ptr(), null_mut(), null_mut(), null_mut(), 0)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_pages_are_purged_before_a_reservation_is_allocated() {
        let budget = MemoryBudget::new(64 << 20);
        budget.set_allocator_trim_hook(trim_freed_pages);
        drop(std::hint::black_box(vec![vec![1u8; 1 << 20]; 48]));
        let _reservation = budget.reserve(32 << 20).unwrap();
        assert!((1..16 << 20).contains(&get_resident_bytes()));
    }
}
