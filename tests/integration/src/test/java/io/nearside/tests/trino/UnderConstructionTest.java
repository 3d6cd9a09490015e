package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.common.HdfsWriter;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests HDFS files that are open for writing, whose reported length excludes flushed bytes. */
@SqlTest
@ProcessesOnly("It writes with the HDFS client")
final class UnderConstructionTest {
  private final SharedCluster cluster;
  private final Hdfs hdfs;
  private final CatalogPair catalogs;

  UnderConstructionTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    hdfs = cluster.getStorage().getHdfs();
    Path site = cluster.resolvePath("writers-site.xml");
    Hdfs.writeSiteFile(
        site, Map.of("fs.viewfs.mounttable.writers.link./tables", hdfs.getUri("/tables")));
    catalogs =
        cluster.createCatalogPair(
            cluster.getStorage().newHiveCatalog("writers").with("hive.config.resources", site));
  }

  @ParameterizedTest
  @CsvSource({"open_text, rows.txt", "open_gzip, rows.gz"})
  void openFileIsNotAdmitted(String table, String fileName) throws IOException {
    try (HdfsWriter writer = new HdfsWriter(hdfs, getTableDirectory(table) + "/" + fileName)) {
      writer.flushText("1\n2\n34");
      writer.syncLength();
      String sql = createTextTable(table, hdfs.getUri(getTableDirectory(table)));
      assertNeverServed(catalogs, sql, 37);
      assertThat(catalogs.nearside().getLastDecisions(table)).containsExactly("new_file");

      writer.flushText("56\n");

      assertNeverServed(catalogs, sql, 3459);
    }
  }

  /** With a ViewFS mount table, the cache cannot query the NameNode directly. */
  @ParameterizedTest
  @CsvSource({
    "reopened_text, rows.txt, false",
    "reopened_gzip, rows.gz, false",
    "reopened_mounted, rows.gz, true"
  })
  void cachedFileReopenedForAppendReturnsNewRows(String table, String fileName, boolean isMounted)
      throws IOException {
    String directory = getTableDirectory(table);
    try (HdfsWriter writer = new HdfsWriter(hdfs, directory + "/" + fileName)) {
      writer.flushText("1\n2\n34");
    }
    String sql =
        createTextTable(table, isMounted ? "viewfs://writers" + directory : hdfs.getUri(directory));
    QueryRun warm = catalogs.assertMatchesReference(2, sql).getLast();
    assertThat(warm.getIncrease("hits")).isPositive();
    assertThat(warm.traffic().filesOpened()).isEqualTo(isMounted ? 1 : 0);

    try (HdfsWriter writer = new HdfsWriter(hdfs, directory + "/" + fileName)) {
      writer.flushText("56\n");

      assertNeverServed(catalogs, sql, 3459);
    }
  }

  @Test
  void openParquetFileIsNotAdmittedByEitherConnector() throws IOException {
    cluster.createTable("closed_parquet", "PARQUET", "SELECT id FROM " + generateIds(10));
    CatalogPair iceberg =
        cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("iceberg_writers"));
    String directory = getTableDirectory("open_parquet");
    try (HdfsWriter writer = new HdfsWriter(hdfs, directory + "/rows.parquet")) {
      writer.flushBytes(Files.readAllBytes(cluster.downloadOnlyFile("closed_parquet")));
      writer.syncLength();
      cluster.getFiles().backdateFiles(directory);
      catalogs
          .reference()
          .execute(
              "CREATE TABLE open_parquet (id bigint) "
                  + cluster.getStorage().formatHiveProperties("PARQUET", directory));
      iceberg
          .reference()
          .execute(
              "CREATE TABLE open_import (id bigint) "
                  + cluster.getStorage().formatIcebergProperties(getTableDirectory("open_import")));
      iceberg
          .reference()
          .execute(
              "ALTER TABLE open_import EXECUTE add_files(location => '%s', format => 'PARQUET')"
                  .formatted(hdfs.getUri(directory)));

      assertNeverServed(catalogs, "SELECT sum(id) FROM open_parquet", 45);
      assertNeverServed(iceberg, "SELECT sum(id) FROM open_import", 45);
    }
  }

  /** Returns the query that sums the table's one column. */
  private String createTextTable(String table, String uri) throws IOException {
    cluster.getFiles().backdateFiles(getTableDirectory(table));
    catalogs
        .reference()
        .execute(
            "CREATE TABLE %s (n bigint) %s"
                .formatted(table, TestStorage.formatHivePropertiesForUri("TEXTFILE", uri)));
    return "SELECT sum(n) FROM " + table;
  }

  private static void assertNeverServed(CatalogPair pair, String sql, long expectedSum)
      throws IOException {
    for (QueryRun scan : pair.assertMatchesReference(3, sql)) {
      assertThat(scan.rows()).containsExactly(List.of(expectedSum));
      assertThat(scan.getIncrease("hits") + scan.getDecodedHitCount())
          .as("hits of %s", sql)
          .isZero();
    }
  }
}
