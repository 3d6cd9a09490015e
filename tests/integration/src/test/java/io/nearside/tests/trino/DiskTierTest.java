package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.generateIds;
import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.common.BitFlips;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.TrinoCluster;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Tests a node with the minimum supported cache sizes, and more data than its memory tier holds.
 */
@DisruptiveSqlTest
final class DiskTierTest {
  private static final long MEGABYTE = 1 << 20;

  private final SharedCluster cluster;
  private final String checksumSql;
  private final List<List<Object>> expected;
  private final TrinoCluster trino;
  private final Path rules;
  private int catalogCount;
  private InstrumentedCatalog nearside;

  DiskTierTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    // Each table is large enough for its reader to fetch ranges or stream it, instead of reading
    // the whole file in one request.
    List<String> tables =
        List.of(createTable("parquet", 6), createTable("orc", 10), createTable("textfile", 8));
    List<String> checksumQueries = new ArrayList<>();
    long sizeBytes = 0;
    for (String table : tables) {
      checksumQueries.add(cluster.buildChecksumQuery(table));
      sizeBytes += cluster.getFiles().getTotalSizeBytes(getTableDirectory(table));
    }
    assertThat(sizeBytes).isBetween(23 * MEGABYTE, 25 * MEGABYTE);
    checksumSql = String.join(" UNION ALL ", checksumQueries) + " ORDER BY 1";
    expected = cluster.getReferenceRows(checksumSql);
    // The tables total more than half of the cache capacity, so a rule must admit them explicitly.
    rules =
        Files.writeString(
            cluster.resolvePath("hashes.json"),
            "{\"rules\": [{\"table\": \"hashes_.*\", \"cache\": true}]}");
    trino = cluster.getTrinoCluster();
  }

  @BeforeEach
  void createCatalogWithEmptyDisk() {
    catalogCount++;
    Catalog catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("small_" + catalogCount)
            .with("nearside.memory-size", "16MB")
            .withDisk("32MB")
            .with("nearside.rules-file", rules);
    trino.createCatalog(catalog);
    nearside = cluster.instrumentCatalog(trino, catalog);
  }

  @AfterEach
  void dropCatalog() {
    // The disk's buffers count against the memory budget, which the next test needs in full.
    trino.dropCatalogAndWait(nearside.catalog());
  }

  @Test
  void dataWithinCapacityIsFullyCachedWithinLimits() throws IOException {
    assertThat(assertReadsFromHdfs().getIncrease("dropped_fills")).isZero();

    QueryRun warm = nearside.withoutScanCache().assertWarm(checksumSql, expected);

    assertThat(warm.getIncrease("disk_read_bytes")).isPositive();
    assertThat(warm.after().getTotal("memory_max_bytes")).isEqualTo(16 * MEGABYTE);
    assertThat(warm.after().getTotal("memory_used_bytes")).isBetween(1L, 16 * MEGABYTE);
    assertThat(warm.after().getTotal("disk_used_bytes")).isBetween(23 * MEGABYTE, 32 * MEGABYTE);
    long diskBytes = 0;
    for (Path file : listCacheFiles("")) {
      diskBytes += Files.size(file);
    }
    assertThat(diskBytes).isLessThanOrEqualTo(32 * MEGABYTE);
  }

  @Test
  void everyLayerIsWarmAfterKillAndRestart() throws IOException {
    assertReadsFromHdfs();
    String repeatedSql = "SELECT checksum(note) FROM notes WHERE slot = 3";
    String otherSql = "SELECT checksum(note) FROM notes WHERE slot > 3";
    cluster.createTable(
        "notes",
        "PARQUET",
        "SELECT id % 16 AS slot, 'note ' || CAST(id AS varchar) AS note FROM "
            + generateIds(20_000));
    CatalogPair catalogs = cluster.getCatalogPair(nearside);
    catalogs.assertServedFromFragments(repeatedSql);

    trino.getCoordinator().kill();
    trino.start(trino.getNodes());

    assertThat(
            nearside
                .withoutScanCache()
                .assertWarm(checksumSql, expected)
                .getIncrease("disk_read_bytes"))
        .isGreaterThan(23 * MEGABYTE);
    assertThat(catalogs.assertServedInFirstRun(repeatedSql).getIncrease("fragment_hits"))
        .isPositive();
    assertThat(catalogs.assertServedInFirstRun(otherSql).getIncrease("column_hits")).isPositive();
  }

  @Test
  void scanTooLargeForTheCacheFillsOnlyFragments() throws IOException {
    // Each split's columns would fit in the cache, but all splits total 32MB.
    cluster.createTable(
        cluster.newWriterSession("NONE"),
        "too_large",
        "PARQUET",
        "SELECT id % 61 AS slot, md5(to_big_endian_64(id)) AS a, md5(to_big_endian_64(-id)) AS b, id % 16 AS part FROM "
            + generateIds(1_000_000),
        "partitioned_by = ARRAY['part']");

    List<QueryRun> runs =
        cluster
            .getCatalogPair(nearside)
            .assertMatchesReference(
                3, "SELECT checksum(a), checksum(b) FROM too_large WHERE slot = 3");

    assertThat(runs.getLast().getIncrease("fragment_hits")).isPositive();
    assertThat(runs.getLast().after().getTotal("column_fills")).isZero();
    assertThat(runs.getFirst().getIncrease("unkept_bytes"))
        .isGreaterThan(runs.getFirst().getIncrease("remote_read_bytes") / 3);
  }

  @Test
  void bitFlipsFallBackToStorageAndAreCounted() throws IOException {
    assertReadsFromHdfs();

    corruptDataFiles(BitFlips::flipBits);

    assertThat(assertReadsFromHdfs().getIncrease("corrupt_reads")).isPositive();
  }

  @Test
  void truncatedFilesFallBackToStorageAndAreCounted() throws IOException {
    assertReadsFromHdfs();

    // The truncated file is smaller than the data that does not fit in memory.
    corruptDataFiles(file -> file.setLength(file.length() / 8));

    QueryRun scan = assertReadsFromHdfs();

    assertThat(scan.getIncrease("corrupt_reads") + scan.getIncrease("disk_errors")).isPositive();
  }

  @Test
  void filesTruncatedWhileCatalogIsClosedFallBackToStorage() throws IOException {
    assertReadsFromHdfs();

    trino.dropCatalogAndWait(nearside.catalog());
    corruptDataFiles(file -> file.setLength(file.length() / 2));
    trino.createCatalog(nearside.catalog());

    assertReadsFromHdfs();
  }

  @CanIgnoreReturnValue
  private QueryRun assertReadsFromHdfs() throws IOException {
    return nearside.withoutScanCache().assertCold(checksumSql, expected);
  }

  private interface Corruption {
    void applyTo(RandomAccessFile file) throws IOException;
  }

  private void corruptDataFiles(Corruption corruption) throws IOException {
    List<Path> dataFiles = listCacheFiles("data-");
    assertThat(dataFiles).isNotEmpty();
    for (Path path : dataFiles) {
      try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
        corruption.applyTo(file);
      }
    }
  }

  private List<Path> listCacheFiles(String prefix) throws IOException {
    Path store = trino.getCoordinator().getCacheDirectory(nearside.catalog()).resolve("nearside");
    try (Stream<Path> files = Files.list(store)) {
      return files.filter(file -> file.getFileName().toString().startsWith(prefix)).toList();
    }
  }

  private String createTable(String format, int megabytes) throws IOException {
    String table = "hashes_" + format;
    // 8,192 rows of 128 characters are 1MB, and no encoding shrinks them.
    cluster.createTable(
        table,
        format,
        """
        SELECT to_hex(sha512(to_big_endian_64(megabyte * 8192 + line))) AS hash
        FROM UNNEST(sequence(1, %d)) a(megabyte), UNNEST(sequence(1, 8192)) b(line)
        """
            .formatted(megabytes));
    return table;
  }
}
