package io.nearside.tests.trino;

import static com.google.common.collect.Iterables.getOnlyElement;
import static com.google.common.collect.MoreCollectors.onlyElement;
import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.HdfsFiles;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.io.OutputFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests that Iceberg's table features return the reference rows when the data files are cached. */
@SqlTest
final class IcebergTest {
  private static final String ROWS =
      "SELECT id, CAST(id %% 16 AS integer) AS slot, 'note ' || CAST(id AS varchar) AS note FROM %s"
          .formatted(generateIds(6_000));

  private final SharedCluster cluster;
  private final CatalogPair catalogs;

  /** A session on the Nearside catalog, so that the tests also cover its writes. */
  private final Session session;

  IcebergTest(SharedCluster cluster) {
    this.cluster = cluster;
    catalogs = cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("iceberg"));
    session = catalogs.nearside().session();
  }

  @ParameterizedTest(name = "{0}, version {1}")
  @CsvSource({"parquet, 2", "orc, 2", "parquet, 1"})
  void everyCacheLayerServesReads(String format, int version) throws IOException {
    String table = "layers_" + format + version;
    createTable(table, "format = '%s'".formatted(format), "format_version = " + version);
    cluster.getFiles().backdateFiles(getTableDirectory(table) + "/data");
    String fullScanSql = "SELECT checksum(note), sum(id) FROM " + table;

    catalogs
        .nearside()
        .withoutScanCache()
        .assertColdThenWarm(fullScanSql, catalogs.reference().execute(fullScanSql).rows());
    catalogs.assertServedAfterFilling(fullScanSql);
    catalogs.assertServedInFirstRun(fullScanSql + " WHERE id > 5000");
    catalogs.assertServedFromFragments(fullScanSql + " WHERE slot = 3");
  }

  @Test
  void avroAndMetadataColumnsAreServedFromFileRanges() throws IOException {
    createTable("as_avro", "format = 'AVRO'");
    createTable("with_paths");

    for (String sql :
        List.of(
            "SELECT checksum(note) FROM as_avro",
            "SELECT max(\"$path\"), sum(id) FROM with_paths")) {
      catalogs.nearside().assertColdThenWarm(sql, catalogs.reference().execute(sql).rows());
    }
    catalogs.assertMatchesReference(1, "SELECT record_count FROM \"with_paths$files\"");
  }

  @ParameterizedTest(name = "{0}, version {1}")
  @CsvSource({"parquet, 2", "orc, 2", "parquet, 3"})
  void deletesApplyImmediatelyAndColumnsStayCached(String format, int version) throws IOException {
    String table = "deletes_" + format + version;
    createTable(table, "format = '%s'".formatted(format), "format_version = " + version);
    String fullScanSql = "SELECT checksum(note), count(*) FROM " + table;
    String selectiveSql = fullScanSql + " WHERE slot = 3";
    catalogs.assertServedAfterFilling(fullScanSql);

    session.execute("DELETE FROM %s WHERE id %% 5 = 0".formatted(table));
    catalogs.assertMatchesReference(3, fullScanSql);
    assertThat(
            catalogs.assertMatchesReference(4, selectiveSql).getLast().getIncrease("fragment_hits"))
        .isPositive();
    session.execute("DELETE FROM %s WHERE id %% 7 = 0".formatted(table));

    assertThat(
            catalogs.assertMatchesReference(1, fullScanSql).getFirst().getIncrease("column_hits"))
        .isPositive();
    assertThat(
            catalogs
                .assertMatchesReference(1, selectiveSql)
                .getFirst()
                .getIncrease("fragment_hits"))
        .isPositive();
    assertThat(catalogs.assertMatchesReference(1, fullScanSql).getFirst().traffic())
        .isEqualTo(HdfsTraffic.NONE);
    session.execute("UPDATE %s SET note = 'changed' WHERE id %% 11 = 0".formatted(table));
    catalogs.assertMatchesReference(3, fullScanSql);
    catalogs.assertMatchesReference(3, "SELECT count(*) FROM " + table);
  }

  @Test
  void equalityDeletesApplyToWarmFiles() throws IOException {
    session.execute("CREATE TABLE equality WITH (location = 'local:///equality') AS " + ROWS);
    session.execute(
        "CREATE TABLE deleted_keys WITH (location = 'local:///deleted_keys') AS SELECT id FROM %s"
            .formatted(generateIds(1_000)));
    String sql = "SELECT checksum(note), count(*) FROM equality";
    catalogs.assertServedAfterFilling(sql);

    EqualityDeletes.commit(cluster.getStorage(), catalogs.reference(), "equality", "deleted_keys");

    QueryRun last = catalogs.assertMatchesReference(3, sql).getLast();
    assertThat(last.rows().getFirst().getLast()).isEqualTo(5_000L);
    assertThat(last.getIncrease("misses")).isZero();
  }

  @Test
  void columnsAreMatchedByFieldIdAfterSchemaChanges() throws IOException {
    createTable("evolving");
    catalogs.assertServedAfterFilling("SELECT checksum(note), sum(slot) FROM evolving");

    session.execute("ALTER TABLE evolving RENAME COLUMN note TO remark");
    assertThat(
            catalogs
                .assertMatchesReference(1, "SELECT checksum(remark) FROM evolving")
                .getFirst()
                .getIncrease("column_hits"))
        .isPositive();
    session.execute("ALTER TABLE evolving ALTER COLUMN slot SET DATA TYPE bigint");
    catalogs.assertServedAfterFilling("SELECT checksum(slot) FROM evolving");
    session.execute("ALTER TABLE evolving DROP COLUMN remark");
    session.execute("ALTER TABLE evolving ADD COLUMN remark varchar");
    session.execute("INSERT INTO evolving VALUES (-1, -1, 'new')");

    assertThat(
            catalogs
                .assertMatchesReference(3, "SELECT count(remark) FROM evolving")
                .getLast()
                .rows())
        .containsExactly(List.of(1L));
  }

  @Test
  void nestedFieldsAreMatchedByFieldId() throws IOException {
    session.execute(
        "CREATE TABLE nested %s AS SELECT id, CAST(ROW(id, note) AS ROW(a bigint, b varchar)) AS pair FROM (%s)"
            .formatted(formatTableProperties("nested"), ROWS));
    List<String> queries =
        List.of(
            "SELECT checksum(pair) FROM nested",
            "SELECT count(pair.b) FROM nested WHERE pair.a > 9");
    for (String sql : queries) {
      catalogs.assertServedAfterFilling(sql);
    }

    session.execute("ALTER TABLE nested DROP COLUMN pair.b");
    session.execute("ALTER TABLE nested ADD COLUMN pair.b varchar");

    for (String sql : queries) {
      catalogs.assertMatchesReference(3, sql);
    }
  }

  @Test
  void partitionEvolutionTimeTravelAndOptimizeMatchReference() throws IOException {
    createTable("history", "partitioning = ARRAY['bucket(id, 2)']");
    Object firstSnapshotId =
        session.execute("SELECT snapshot_id FROM \"history$snapshots\"").getOnlyValue();
    String sqlTemplate =
        "SELECT slot, checksum(note) FROM history %s WHERE slot < 9 GROUP BY 1 ORDER BY 1";
    String timeTravelSql = sqlTemplate.formatted("FOR VERSION AS OF " + firstSnapshotId);
    catalogs.assertServedAfterFilling(sqlTemplate.formatted(""));

    session.execute("ALTER TABLE history SET PROPERTIES partitioning = ARRAY['slot']");
    session.execute("INSERT INTO history SELECT id + 6000, slot % 3, note FROM history");
    session.execute("DELETE FROM history WHERE id % 5 = 0");
    catalogs.assertMatchesReference(3, sqlTemplate.formatted(""));
    catalogs.assertServedInFirstRun(timeTravelSql);
    List<List<Object>> expected = catalogs.reference().execute(sqlTemplate.formatted("")).rows();
    session.execute("ALTER TABLE history EXECUTE optimize");

    catalogs
        .nearside()
        .assertRowsInEachRun(3, sqlTemplate.formatted(""), expected)
        .getLast()
        .assertServedFromDecodedCache("optimized");
    catalogs.assertServedInFirstRun(timeTravelSql);
  }

  @Test
  void bucketedJoinMatchesReference() throws IOException {
    createTable("buckets", "partitioning = ARRAY['bucket(id, 4)']");
    catalogs
        .withSystemProperty("join_distribution_type", "PARTITIONED")
        .assertServedAfterFilling(
            "SELECT count(*), checksum(b.note) FROM buckets a JOIN buckets b ON a.id = b.id WHERE a.slot < 9");
  }

  @Test
  void reimportedPathReturnsNewRows() throws IOException {
    cluster.createTable("first_import", "PARQUET", "SELECT 'one' AS word");
    cluster.createTable("second_import", "PARQUET", "SELECT 'two' AS word");
    session.execute("CREATE TABLE imported (word varchar) " + formatTableProperties("imported"));
    String addFilesSql =
        "ALTER TABLE imported EXECUTE add_files(location => '%s', format => 'PARQUET')"
            .formatted(cluster.getStorage().getHdfs().getUri(getTableDirectory("first_import")));
    session.execute(addFilesSql);
    catalogs.assertServedAfterFilling("SELECT word FROM imported");

    session.execute("DELETE FROM imported");
    cluster.overwriteOnlyFile("first_import", cluster.downloadOnlyFile("second_import"));
    session.execute(addFilesSql);

    catalogs
        .nearside()
        .assertRowsInEachRun(3, "SELECT word FROM imported", List.of(List.of("two")));
  }

  /** The data file has {@code region = 'file'}, which a manifest's partition value overrides. */
  @ParameterizedTest(name = "{0}, version {1}")
  @CsvSource({"PARQUET, 1", "ORC, 2"})
  void identityPartitionValuesComeFromEachManifestEntry(FileFormat format, int version)
      throws IOException {
    String source = "shared_file" + version;
    session.execute(
        "CREATE TABLE %1$s %2$s AS SELECT id, slot, VARCHAR 'file' AS region FROM (%3$s)"
            .formatted(
                source,
                formatTableProperties(
                    source, "format = '%s'".formatted(format), "format_version = " + version),
                ROWS));
    cluster.getFiles().backdateFiles(getTableDirectory(source) + "/data");
    String east = importFile(source, format, version, "east");
    String west = importFile(source, format, version, "west");
    String importedTwice = importFile(source, format, version, "north", "south");

    for (String table : List.of(east, west, importedTwice, source)) {
      String sql = "SELECT region, sum(id) FROM " + table + " %s GROUP BY 1 ORDER BY 1";
      catalogs.assertServedAfterFilling(sql.formatted(""));
      catalogs.assertServedFromFragments(sql.formatted("WHERE slot = 3"));
    }
    session.execute("INSERT INTO %s VALUES (0, 0, 'west')".formatted(west));
    session.execute("ALTER TABLE %s EXECUTE optimize".formatted(west));
    assertThat(catalogs.reference().execute("SELECT DISTINCT region FROM " + west).getOnlyValue())
        .isEqualTo("west");
  }

  @Test
  void partitionColumnIsServedWithDeletesAndAfterSpecChange() throws IOException {
    createTable("by_slot", "partitioning = ARRAY['slot']");
    session.execute("DELETE FROM by_slot WHERE id % 5 = 0");
    String countsSql = "SELECT slot, count(*) FROM by_slot GROUP BY 1 ORDER BY 1";
    assertThat(catalogs.assertMatchesReference(3, countsSql).getLast().getIncrease("column_hits"))
        .isPositive();

    session.execute("ALTER TABLE by_slot SET PROPERTIES partitioning = ARRAY[]");
    session.execute("INSERT INTO by_slot VALUES (-1, 3, 'new'), (-2, NULL, 'new')");

    catalogs.assertMatchesReference(
        4, "SELECT sum(id), sum(slot) FROM by_slot WHERE slot = 3 OR slot IS NULL");
  }

  @Test
  void corruptDeletionVectorHasReferenceErrorCode() throws IOException {
    createTable("damaged_vector", "format_version = 3");
    session.execute("DELETE FROM damaged_vector WHERE id % 5 = 0");
    HdfsFiles.FileEntry vector =
        cluster.getFiles().listFiles(getTableDirectory("damaged_vector")).stream()
            .filter(file -> file.path().endsWith(".puffin"))
            .collect(onlyElement());
    Path zeros = Files.write(cluster.resolvePath("zeros"), new byte[(int) vector.sizeBytes()]);
    cluster.getFiles().upload(zeros, vector.path());

    catalogs.assertSameErrorCode("SELECT sum(id) FROM damaged_vector");
  }

  @ParameterizedTest(name = "{0}, version {1}")
  @CsvSource({"parquet, 1", "orc, 1", "parquet, 2", "orc, 2", "avro, 2"})
  void missingDataFileHasReferenceErrorCode(String format, int version) throws IOException {
    String table = "missing_" + format + version;
    createTable(table, "format = '%s'".formatted(format), "format_version = " + version);
    cluster.getFiles().delete(getTableDirectory(table) + "/data");

    catalogs.assertSameErrorCode("SELECT sum(id) FROM " + table);
  }

  @Test
  void materializedViewIsServedAndRefreshed() throws IOException {
    createTable("viewed");
    session.execute(
        "CREATE MATERIALIZED VIEW totals AS SELECT slot, count(*) AS n FROM iceberg_cached.test.viewed GROUP BY 1");
    session.execute("REFRESH MATERIALIZED VIEW totals");
    String sumSql = "SELECT sum(n) FROM totals";
    assertThat(
            catalogs
                .nearside()
                .assertRowsInEachRun(3, sumSql, List.of(List.of(6_000L)))
                .getLast()
                .getDecodedHitCount())
        .isPositive();

    session.execute("INSERT INTO viewed VALUES (0, 0, '')");
    session.execute("REFRESH MATERIALIZED VIEW totals");

    catalogs.nearside().assertRowsInEachRun(1, sumSql, List.of(List.of(6_001L)));
    session.execute("DROP MATERIALIZED VIEW totals");
  }

  /** Creates a table that has the file of {@code source} in each region, and returns its name. */
  private String importFile(String source, FileFormat format, int version, String... regions) {
    String table = source + "_" + regions[0];
    session.execute(
        """
        CREATE TABLE %1$s (id bigint, slot integer, region varchar)
        WITH (location = 'local:///%1$s', format_version = %2$s, partitioning = ARRAY['region'])
        """
            .formatted(table, version));
    List<Object> file =
        getOnlyElement(
            session
                .execute(
                    "SELECT file_path, file_size_in_bytes, record_count FROM \"%s$files\""
                        .formatted(source))
                .rows());
    IcebergCommits.commit(
        cluster.getStorage(),
        catalogs.reference(),
        table,
        target -> {
          // Each entry gets its own manifest, because appendFile ignores a duplicate path.
          AppendFiles append = target.newFastAppend();
          for (String region : regions) {
            OutputFile output =
                target.io().newOutputFile("local:///%s/metadata/%s.avro".formatted(table, region));
            ManifestWriter<DataFile> manifest =
                ManifestFiles.write(version, target.spec(), output, null);
            try (manifest) {
              manifest.add(
                  DataFiles.builder(target.spec())
                      .withPartitionPath("region=" + region)
                      .withFormat(format)
                      .withPath((String) file.get(0))
                      .withFileSizeInBytes((Long) file.get(1))
                      .withRecordCount((Long) file.get(2))
                      .build());
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
            append.appendManifest(manifest.toManifestFile());
          }
          append.commit();
        });
    return table;
  }

  private void createTable(String table, String... properties) {
    session.execute(
        "CREATE TABLE %s %s AS %s"
            .formatted(table, formatTableProperties(table, properties), ROWS));
  }

  private String formatTableProperties(String table, String... properties) {
    return cluster.getStorage().formatIcebergProperties(getTableDirectory(table), properties);
  }
}
