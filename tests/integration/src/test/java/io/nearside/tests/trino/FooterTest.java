package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

@SqlTest
final class FooterTest {
  private static final List<String> FORMATS = List.of("parquet", "orc");

  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  FooterTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    catalogs = cluster.getCatalogPair().withCatalogProperty("parquet_small_file_threshold", "1kB");
    // The footers are about 100kB, so Trino needs two reads for each.
    String columns =
        IntStream.range(0, 20)
            .mapToObj(column -> "id * 7919 %% %d AS c%d".formatted(1_000_003 + column, column))
            .collect(joining(", "));
    for (String format : FORMATS) {
      cluster.createTable(
          cluster.newRowGroupWriterSession(1_000),
          "footers_" + format,
          format,
          "SELECT %s FROM %s".formatted(columns, generateIds(150_000)));
    }
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("FORMATS")
  void largeFooterTakesOneReadAndIsThenAHit(String format) throws IOException {
    cluster.getFiles().backdateFiles(getTableDirectory("footers_" + format));
    // The file's statistics prune every row.
    String sql = "SELECT count(*) FROM footers_%s WHERE c0 < 0".formatted(format);
    HdfsTraffic before = cluster.getStorage().getHdfs().readTraffic();
    catalogs.reference().execute(sql);
    assertThat(cluster.getStorage().getHdfs().readTraffic().minus(before).blocksRead())
        .as("reads of the reference catalog")
        .isEqualTo(2);

    InstrumentedCatalog rangeCache = catalogs.nearside().withoutScanCache();
    QueryRun cold = rangeCache.runQuery(sql);
    assertThat(cold.traffic().blocksRead()).isOne();
    assertThat(cold.getIncrease("footer_misses")).isOne();
    assertThat(rangeCache.assertWarm(sql, cold.rows()).getIncrease("footer_hits")).isOne();
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("FORMATS")
  void splitWithoutRowGroupStartIsSkipped(String format) throws IOException {
    String table = "one_group_" + format;
    cluster.createTable(
        cluster.newRowGroupWriterSession(1_000_000),
        table,
        format,
        "SELECT c0, c1 FROM footers_" + format);
    String sql = "SELECT count(*), sum(c0) FROM " + table;
    catalogs.assertMatchesReference(1, sql);
    String size = cluster.getFiles().getTotalSizeBytes(getTableDirectory(table)) / 4 + 1 + "B";
    QueryRun split =
        catalogs
            .withCatalogProperty("max_split_size", size)
            .withCatalogProperty("parquet_max_split_size", size)
            .assertMatchesReference(1, sql)
            .getFirst();
    assertThat(split.getIncrease("empty_splits")).isEqualTo(3);
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("FORMATS")
  void corruptFooterFailsWithReferenceError(String format) throws IOException {
    String table = "bad_footer_" + format;
    cluster.createTable(table, format, "SELECT c0, c1 FROM footers_" + format);
    Path file = cluster.downloadOnlyFile(table);
    byte[] intact = Files.readAllBytes(file);
    byte[] oversized = intact.clone();
    // These bytes are the footer length in Parquet, and part of the postscript in ORC.
    Arrays.fill(oversized, intact.length - 8, intact.length - 4, (byte) 0x7f);
    byte[] garbled = intact.clone();
    Arrays.fill(garbled, intact.length - 150, intact.length - 40, (byte) 0xff);

    for (byte[] corrupted :
        List.of(Arrays.copyOf(intact, intact.length - 100), oversized, garbled)) {
      cluster.overwriteOnlyFile(table, Files.write(file, corrupted));
      String sql = "SELECT sum(c0) FROM " + table;
      Snapshot before = catalogs.nearside().getCacheNodes().waitUntilIdle();
      String expected = getRowsOrError(catalogs.reference(), sql);
      for (int run = 0; run < 2; run++) {
        assertThat(getRowsOrError(catalogs.nearside().session(), sql)).isEqualTo(expected);
        assertThat(
                catalogs
                    .nearside()
                    .getCacheNodes()
                    .waitUntilIdle()
                    .getIncrease("internal_errors", before))
            .isZero();
      }
    }
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("FORMATS")
  void cachedFooterIsNotUsedForReplacementFile(String format) throws IOException {
    String table = "outdated_" + format;
    String sql = "SELECT count(*) FROM %s WHERE c0 < 0".formatted(table);
    cluster.createTable(table, format, "SELECT c0 FROM footers_" + format);
    cluster.createTable(
        "successor_" + format, format, "SELECT -1 - c0 AS c0 FROM footers_" + format);
    catalogs.nearside().assertColdThenWarm(sql, List.of(List.of(0L)));
    cluster.overwriteOnlyFile(table, cluster.downloadOnlyFile("successor_" + format));
    catalogs.nearside().assertCold(sql, List.of(List.of(150_000L)));
  }

  @Test
  void tinyStripeThresholdIsLoweredUnlessItIsSet() {
    InstrumentedCatalog configured =
        cluster.createCatalog(
            cluster
                .getStorage()
                .newNearsideCatalog("tiny_stripes")
                .with("hive.orc.tiny-stripe-threshold", "5MB"));
    String show = "SHOW SESSION LIKE '%s.orc_tiny_stripe_threshold'";
    assertThat(configured.session().execute(show.formatted("tiny_stripes")).getColumn("Value"))
        .containsExactly("5MB");
    assertThat(configured.session().execute(show.formatted("nearside")).getColumn("Value"))
        .containsExactly("1MB");
  }

  private static String getRowsOrError(Session session, String sql) {
    try {
      return session.execute(sql).rows().toString();
    } catch (QueryException e) {
      return String.valueOf(e.getMessage()).replaceFirst("#\\w+", "");
    }
  }
}
