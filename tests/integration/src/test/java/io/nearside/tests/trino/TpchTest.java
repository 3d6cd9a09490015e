package io.nearside.tests.trino;

import static io.nearside.tests.common.TestSettings.IS_STRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.tpch.DataSet;
import io.nearside.tests.fixtures.tpch.TpchLoader;
import io.nearside.tests.fixtures.tpch.TpchQueries;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@SqlTest
final class TpchTest {
  private static final BigDecimal SCALE = new BigDecimal("0.01");
  private static final DataSet PARQUET = new DataSet(SCALE, "PARQUET", DataSet.ALL_TABLES);
  private static final DataSet ORC = new DataSet(SCALE, "ORC", DataSet.ALL_TABLES);
  private static final DataSet TEXT = new DataSet(SCALE, "TEXTFILE", List.of("lineitem"));

  private final SharedCluster cluster;
  private final InstrumentedCatalog nearside;

  TpchTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    TpchLoader loader =
        new TpchLoader(
            cluster.getStorage(),
            cluster.getTrino().newSession(),
            cluster.getReferenceCatalog(),
            cluster.resolvePath("tpch"),
            new PrintStream(OutputStream.nullOutputStream()));
    for (DataSet data : List.of(PARQUET, ORC, TEXT)) {
      loader.load(data);
    }
    // By default, Trino reads small files in a single request. These properties make it read them
    // like large files: first the footer, and then the ranges of the required columns.
    nearside =
        cluster.createCatalog(
            cluster
                .getStorage()
                .newNearsideCatalog("ranges")
                .withDisk("256MB")
                .with("parquet.small-file-threshold", "0B")
                .with("parquet.max-merge-distance", "1B")
                .with("hive.orc.tiny-stripe-threshold", "1B")
                .with("hive.orc.max-merge-distance", "1B"));
  }

  /** Odd queries run on Parquet and even ones on ORC. A stress run uses both for each query. */
  static Stream<Arguments> listColumnarCases() {
    Named<DataSet> parquet = Named.of("Parquet", PARQUET);
    Named<DataSet> orc = Named.of("ORC", ORC);
    return IntStream.rangeClosed(1, TpchQueries.COUNT)
        .boxed()
        .flatMap(queryNumber ->
            (IS_STRESS ? Stream.of(parquet, orc) : Stream.of(queryNumber % 2 == 1 ? parquet : orc))
                .map(data -> Arguments.of(queryNumber, data)));
  }

  @ParameterizedTest(name = "Q{0}, {1}")
  @MethodSource("listColumnarCases")
  void columnarFormatMatchesReferenceColdFillingAndCached(int queryNumber, DataSet data)
      throws IOException {
    assertThat(assertMatchesReference(data, queryNumber, 4).getDecodedHitCount()).isPositive();
  }

  @ParameterizedTest(name = "Q{0}")
  @ValueSource(ints = {1, 6})
  void textFormatMatchesReferenceColdAndWarm(int queryNumber) throws IOException {
    assertThat(assertMatchesReference(TEXT, queryNumber, 2).getIncrease("hits")).isPositive();
  }

  // Returns the last run. It may still read from HDFS, because dynamic filters arrive at varying
  // times and change which ranges are read. Tests that scan whole tables assert zero traffic.
  private QueryRun assertMatchesReference(DataSet data, int queryNumber, int runCount)
      throws IOException {
    String sql = TpchQueries.getQuery(queryNumber);
    Session reference =
        cluster
            .newReferenceSession()
            .withSchema(cluster.getReferenceCatalog(), data.getSchemaName());
    Session cached = nearside.session().withSchema(nearside.catalog(), data.getSchemaName());
    List<List<Object>> expected = reference.execute(sql).rows();
    assertThat(expected).isNotEmpty();
    cluster.getFiles().backdateFiles(data.getDirectory());

    List<QueryRun> runs = nearside.withSession(cached).assertRowsInEachRun(runCount, sql, expected);

    assertThat(runs.getFirst().getIncrease("misses")).as("misses when cold").isPositive();
    return runs.getLast();
  }
}
