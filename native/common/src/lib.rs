//! The memory budget, fault counters, identifiers and time types that all crates share.

mod atomic_file;
mod epoch;
mod eviction_priority;
mod faults;
mod fields;
mod memory;
mod object_id;
mod table_key;
mod time;

pub use atomic_file::replace_file_atomically;
pub use epoch::Epoch;
pub use eviction_priority::EvictionPriority;
pub use faults::{Fault, FaultCounts, FaultScope};
pub use fields::{hash_fields, take_field};
pub use memory::fractions::{self as memory_fractions, MemoryFraction};
pub use memory::{
    BufferReservation, IndexReservation, MemoryBudget, MemoryReclaimer, Reservation, ReservationPool,
    allocated_size,
};
pub use object_id::{MAX_ENTRY_BYTES, ObjectId};
pub use table_key::{TableKey, parse_partition_name};
pub use time::{Timestamp, UnixMillis};
