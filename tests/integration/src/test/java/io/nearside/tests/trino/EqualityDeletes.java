package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;

import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import java.util.List;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.PartitionSpec;

/** Commits equality deletes with the Iceberg library, as a streaming writer does. */
final class EqualityDeletes {
  private EqualityDeletes() {}

  /**
   * Deletes the rows of {@code table} whose first column has a value in {@code keysTable}, which
   * must have exactly one file. Each table must be located at {@code local:///<name>}.
   */
  static void commit(TestStorage storage, Session session, String table, String keysTable) {
    List<Object> file =
        getOnlyElement(
            session
                .execute(
                    "SELECT file_path, file_size_in_bytes, record_count FROM \"%s$files\""
                        .formatted(keysTable))
                .rows());
    IcebergCommits.commit(
        storage,
        session,
        table,
        target ->
            target
                .newRowDelta()
                .addDeletes(
                    FileMetadata.deleteFileBuilder(PartitionSpec.unpartitioned())
                        .ofEqualityDeletes(1)
                        .withFormat(FileFormat.PARQUET)
                        .withPath((String) file.get(0))
                        .withFileSizeInBytes((Long) file.get(1))
                        .withRecordCount((Long) file.get(2))
                        .build())
                .commit());
  }
}
