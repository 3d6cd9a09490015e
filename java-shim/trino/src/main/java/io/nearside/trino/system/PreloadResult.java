package io.nearside.trino.system;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.trino.spi.Page;
import io.trino.spi.connector.ColumnMetadata;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One row of the result of {@code cache_preload}.
 *
 * @param nodeId null in the row for the splits whose preferred workers are absent
 * @param notAdmittedBytes the bytes that were not added to the cache
 */
record PreloadResult(
    @Nullable String nodeId,
    long splitCount,
    long remoteReadBytes,
    long notAdmittedBytes,
    long decodedFillBytes) {
  static final ResultSchema SCHEMA =
      new ResultSchema(
          List.of(
              new ColumnMetadata("node_id", VARCHAR),
              new ColumnMetadata("splits", BIGINT),
              new ColumnMetadata("remote_read_bytes", BIGINT),
              new ColumnMetadata("unkept_bytes", BIGINT),
              new ColumnMetadata("decoded_fill_bytes", BIGINT)));

  Page toPage() {
    return SCHEMA.toPage(
        List.of(
            Arrays.<@Nullable Object>asList(
                nodeId, splitCount, remoteReadBytes, notAdmittedBytes, decodedFillBytes)));
  }
}
