//! Locates the footer and page indexes of a Parquet file.

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy::SkipAll,
};

use crate::layout::GroupMetadata;
use crate::parquet_schema;

/// Returns the length of the tail, or `None` if `suffix` does not end a Parquet file or the footer is
/// encrypted.
pub(crate) fn parse_tail_bytes(suffix: &[u8]) -> Option<u64> {
    let trailer = FooterTail::try_new(suffix.last_chunk()?).ok()?;
    (!trailer.is_encrypted_footer()).then(|| (trailer.metadata_length() + FOOTER_SIZE) as u64)
}

pub(crate) fn parse_row_groups(tail: &[u8]) -> Option<GroupMetadata> {
    let footer = &tail[..tail.len() - FOOTER_SIZE];
    parquet_schema::check_limits(footer)?;
    // Only the first schema field was checked. Passing it as an option makes the reader skip any
    // repeated schema field.
    let options = ParquetMetaDataOptions::new()
        .with_schema(ParquetMetaDataReader::decode_schema(footer).ok()?)
        .with_column_stats_policy(SkipAll)
        .with_encoding_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll);
    let metadata = ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)).ok()?;

    let (mut index_ranges, mut group_offsets) = (Vec::new(), Vec::new());
    for group in metadata.row_groups() {
        // Writers differ in whether the dictionary page or the data page has the lower offset, so both
        // are recorded. Some writers use offset zero when there is no dictionary.
        let first_column = group.columns().first()?;
        let dictionary_offset = first_column.dictionary_page_offset().filter(|offset| *offset > 0);
        for offset in dictionary_offset.into_iter().chain([first_column.data_page_offset()]) {
            group_offsets.push(offset.try_into().ok()?);
        }
        let columns = group.columns().iter();
        index_ranges.extend(
            columns.flat_map(|column| [column.column_index_range(), column.offset_index_range()]).flatten(),
        );
    }
    Some(GroupMetadata { index_ranges, group_offsets })
}
