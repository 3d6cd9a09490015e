package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests files from other writers: every ORC and Parquet file under {@code NEARSIDE_CORPUS}. */
@SqlTest
@EnabledIfEnvironmentVariable(named = "NEARSIDE_CORPUS", matches = ".+")
final class CorpusTest {
  private final SharedCluster cluster;
  private final List<String> referenceFailures = new ArrayList<>();
  private int tableCount;
  private int comparedCount;

  CorpusTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  static List<Named<Path>> listCorpusFiles() throws IOException {
    try (Stream<Path> paths = Files.walk(Path.of(System.getenv("NEARSIDE_CORPUS")).toRealPath())) {
      return paths
          .filter(path -> path.toString().matches(".*\\.(orc|parquet)"))
          .sorted()
          .map(path -> Named.of(path.getFileName().toString(), path))
          .toList();
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("files")
  void fileMatchesReference(Path file) throws IOException {
    String checksumSql = cluster.buildChecksumQuery(createTable(file));
    List<List<Object>> expected;
    try {
      expected = cluster.getReferenceRows(checksumSql);
    } catch (QueryException failure) {
      referenceFailures.add(file.getFileName() + ": " + failure.getMessage());
      assertThatThrownBy(() -> cluster.getNearside().session().execute(checksumSql))
          .isInstanceOf(QueryException.class);
      return;
    }
    cluster.getNearside().assertColdThenWarm(checksumSql, expected);
    QueryRun thirdRun =
        cluster.getNearside().assertRowsInEachRun(1, checksumSql, expected).getFirst();
    // An empty file has no columns to cache.
    if (!expected.getFirst().getFirst().equals(0L)) {
      thirdRun.assertServedFromDecodedCache(checksumSql);
    }
    comparedCount++;
  }

  @AfterAll
  void reportComparedFiles() {
    System.out.printf(
        "Corpus: %d files compared, and %d that the reference connector cannot read%n",
        comparedCount, referenceFailures.size());
    referenceFailures.forEach(failure -> System.out.println("  " + failure));
    assertThat(comparedCount).as("files compared").isGreaterThan(referenceFailures.size());
  }

  private String createTable(Path file) throws IOException {
    tableCount++;
    String table = "corpus_" + tableCount;
    String directory = getTableDirectory(table);
    boolean isOrc = file.toString().endsWith(".orc");
    cluster.getFiles().upload(file, directory + "/data");
    cluster.getFiles().backdateFiles(directory);
    cluster
        .newReferenceSession()
        .execute(
            "CREATE TABLE %s (%s) %s"
                .formatted(
                    table,
                    isOrc ? FileColumns.readOrcColumns(file) : FileColumns.readParquetColumns(file),
                    cluster
                        .getStorage()
                        .formatHiveProperties(isOrc ? "ORC" : "PARQUET", directory)));
    return table;
  }
}
