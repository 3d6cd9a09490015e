package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@SqlTest
final class FileFormatsTest {
  private final SharedCluster cluster;

  FileFormatsTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @ParameterizedTest(name = "{0}, {1}")
  @CsvSource({
    "PARQUET, ZSTD",
    "ORC, ZSTD",
    "AVRO, SNAPPY",
    "RCBINARY, GZIP",
    "RCTEXT, NONE",
    "SEQUENCEFILE, SNAPPY",
    "JSON, NONE",
    "OPENX_JSON, GZIP",
    "CSV, NONE",
    "TEXTFILE, NONE",
    "TEXTFILE, GZIP",
    "TEXTFILE, ZSTD",
  })
  void everyFormatIsServedFromTheCache(String format, String codec) throws IOException {
    String table = (format + "_" + codec).toLowerCase(Locale.ROOT);
    // CSV supports only varchar columns.
    cluster.createTable(
        table,
        format,
        codec,
        "SELECT CAST(o_orderkey AS varchar) id, CAST(o_comment AS varchar) note FROM tpch.tiny.orders");
    String checksumSql = cluster.buildChecksumQuery(table);
    List<List<Object>> expected = cluster.getReferenceRows(checksumSql);

    cluster.getNearside().assertColdThenWarm(checksumSql, expected);

    assertThat(cluster.getNearside().assertWarm(checksumSql, expected).getDecodedHitCount() > 0)
        .as("served from columns")
        .isEqualTo(format.equals("PARQUET") || format.equals("ORC"));
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"PARQUET", "ORC", "TEXTFILE", "AVRO"})
  void fileOverwrittenInPlaceReturnsNewRows(String format) throws IOException {
    String table = "overwritten_" + format.toLowerCase(Locale.ROOT);
    String replacement = table + "_replacement";
    cluster.createTable(table, format, "SELECT 'old' AS word");
    cluster.createTable(replacement, format, "SELECT 'new' AS word");
    String select = "SELECT word FROM " + table;
    cluster.getNearside().assertColdThenWarm(select, List.of(List.of("old")));

    var original = Iterables.getOnlyElement(cluster.getFiles().listFiles(getTableDirectory(table)));
    Path newFile = cluster.downloadOnlyFile(replacement);
    assertThat(newFile)
        .as("replacement file, which must have the same length")
        .hasSize(original.sizeBytes());
    cluster.getFiles().upload(newFile, original.path());

    assertThat(cluster.getNearside().session().execute(select).getOnlyValue()).isEqualTo("new");
  }
}
