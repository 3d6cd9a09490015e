//! The outcome of one conjunct for each row of a chunk on which it has been evaluated.
//!
//! ```text
//! stored outcomes | evaluated rows | kept rows | flagged rows |
//! ```
//!
//! Each set is a Roaring bitmap in the portable format. A row that was never evaluated, for whatever
//! reason, is in none of them, so the outcomes do not depend on the query that produced them.

use roaring::RoaringBitmap;

use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::selection::{RowMask, VECTOR_ROWS};

#[derive(Clone, Copy, Default)]
pub(super) struct VectorOutcomes {
    pub(super) evaluated: RowMask,
    /// The evaluated rows that pass or are undecided.
    pub(super) kept: RowMask,
    /// The kept rows on which the engine may raise an error, and the other evaluated rows on which the
    /// conjunct may be null instead of false.
    pub(super) flagged: RowMask,
}

impl VectorOutcomes {
    pub(super) fn get_rejected_rows(&self) -> RowMask {
        self.evaluated.difference(&self.kept)
    }

    /// Returns the rows on which the engine is known not to raise an error.
    pub(super) fn get_infallible_rows(&self) -> RowMask {
        self.evaluated.difference(&self.kept.intersection(&self.flagged))
    }

    fn masks_mut(&mut self) -> [&mut RowMask; 3] {
        [&mut self.evaluated, &mut self.kept, &mut self.flagged]
    }
}

#[derive(Default)]
pub(super) struct ChunkOutcomes {
    pub(super) vectors: Buffer<VectorOutcomes>,
}

impl ChunkOutcomes {
    /// Begins a chunk of `row_count` rows, none of which has been evaluated.
    pub(super) fn reset(&mut self, row_count: usize, budget: BufferBudget<'_>) -> Result<(), OutOfMemory> {
        let vector_count = row_count.div_ceil(VECTOR_ROWS);
        self.vectors.clear_and_reserve(vector_count, budget)?;
        self.vectors.resize(vector_count, VectorOutcomes::default());
        Ok(())
    }

    pub(super) fn count_evaluated_rows(&self) -> usize {
        self.vectors.iter().map(|vector| vector.evaluated.count_rows()).sum()
    }

    /// Marks each row on which the engine may raise an error as not evaluated.
    pub(super) fn remove_fallible_rows(&mut self) {
        for vector in self.vectors.iter_mut() {
            let retained_rows = vector.get_infallible_rows();
            vector.masks_mut().into_iter().for_each(|mask| *mask = mask.intersection(&retained_rows));
        }
    }

    /// Appends the stored form to `output`.
    pub(super) fn write_to(&self, output: &mut Vec<u8>) {
        let mut bytes = Vec::with_capacity(self.vectors.len() * RowMask::SIZE_BYTES);
        for mask_index in 0..3 {
            bytes.clear();
            for vector in self.vectors.iter() {
                let mask = [&vector.evaluated, &vector.kept, &vector.flagged][mask_index];
                bytes.extend_from_slice(mask.0.map(u64::to_le_bytes).as_flattened());
            }
            let mut bitmap = RoaringBitmap::from_lsb0_bytes(0, &bytes);
            bitmap.optimize();
            bitmap.serialize_into(&mut *output).expect("Writing to a Vec should not fail");
        }
    }

    /// Adds the outcomes that [`Self::write_to`] stored. Changes nothing and returns false if `bytes`
    /// is malformed.
    pub(super) fn read_from(&mut self, mut bytes: &[u8]) -> bool {
        let row_count = self.vectors.len() * VECTOR_ROWS;
        let is_in_range = |bitmap: &RoaringBitmap| bitmap.max().is_none_or(|row| (row as usize) < row_count);
        let bitmaps = [(); 3].map(|()| RoaringBitmap::deserialize_from(&mut bytes).ok().filter(is_in_range));
        if bitmaps.iter().any(Option::is_none) {
            return false;
        }
        for (mask_index, bitmap) in bitmaps.iter().flatten().enumerate() {
            let mut rows = bitmap.iter();
            while let Some(run) = rows.next_range() {
                let (mut row, end_row) = (*run.start() as usize, *run.end() as usize + 1);
                while row < end_row {
                    let bit_count = (end_row - row).min(64 - row % 64);
                    let mask = &mut self.vectors[row / VECTOR_ROWS].masks_mut()[mask_index].0;
                    mask[row % VECTOR_ROWS / 64] |= u64::MAX >> (64 - bit_count) << (row % 64);
                    row += bit_count;
                }
            }
        }
        true
    }
}
