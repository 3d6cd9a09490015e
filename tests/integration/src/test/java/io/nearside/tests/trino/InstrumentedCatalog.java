package io.nearside.tests.trino;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.fixtures.CacheNodes;
import io.nearside.tests.fixtures.CacheNodes.Snapshot;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Hdfs;
import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.Trino;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** Runs queries on a Nearside catalog, and measures their HDFS traffic and cache counters. */
record InstrumentedCatalog(Hdfs hdfs, Trino trino, Catalog catalog, Session session) {
  /** The rows of one query, and the measurements from its start until its fills completed. */
  record QueryRun(List<List<Object>> rows, HdfsTraffic traffic, Snapshot before, Snapshot after) {
    long getIncrease(String counter) {
      return after.getIncrease(counter, before);
    }

    long getDecodedHitCount() {
      return getIncrease("column_hits") + getIncrease("fragment_hits");
    }

    /** Returns the number of file range reads, both hits and misses. */
    long getRangeReadCount() {
      return getIncrease("hits") + getIncrease("misses");
    }

    /** Asserts that cached columns or fragments supplied all rows. */
    void assertServedFromDecodedCache(String description) {
      assertThat(getDecodedHitCount()).as("decoded hits of %s", description).isPositive();
      assertThat(getRangeReadCount()).as("file range reads of %s", description).isZero();
      assertThat(traffic).as("HDFS traffic of %s", description).isEqualTo(HdfsTraffic.NONE);
    }
  }

  InstrumentedCatalog withSession(Session newSession) {
    return new InstrumentedCatalog(hdfs, trino, catalog, newSession);
  }

  InstrumentedCatalog withUser(String user) {
    return withSession(session.withUser(user));
  }

  /**
   * Searches each node's cache data file. Only ranges of uncompressed files contain text verbatim.
   */
  boolean isTextOnDisk(String text) throws IOException {
    for (Trino.Node node : trino.getNodes()) {
      if (Files.readString(node.getCacheDirectory(catalog).resolve("nearside/data-0"), ISO_8859_1)
          .contains(text)) {
        return true;
      }
    }
    return false;
  }

  /** Disables the column and fragment caches, so that only file ranges are cached. */
  InstrumentedCatalog withoutScanCache() {
    return withSession(session.with(catalog.name() + ".scan_cache_enabled", "false"));
  }

  /** Returns the latest admission decision for {@code table} on each node that has read it. */
  List<Object> getLastDecisions(String table) {
    return session
        .execute(
            "SELECT last_decision FROM system.cache_tables WHERE table_name = '%s'"
                .formatted(table))
        .getColumn("last_decision");
  }

  CacheNodes getCacheNodes() {
    return trino.getCacheNodes(catalog);
  }

  @CanIgnoreReturnValue
  QueryRun runQuery(String sql) throws IOException {
    return runRepeatedly(sql, 1).getFirst();
  }

  /**
   * Runs {@code sql} {@code runCount} times, and asserts that each run returns {@code expected}.
   */
  @CanIgnoreReturnValue
  List<QueryRun> assertRowsInEachRun(int runCount, String sql, List<List<Object>> expected)
      throws IOException {
    List<QueryRun> runs = runRepeatedly(sql, runCount);
    for (int run = 0; run < runCount; run++) {
      assertThat(runs.get(run).rows())
          .as("run %d of %s", run + 1, sql)
          .containsExactlyElementsOf(expected);
    }
    return runs;
  }

  private List<QueryRun> runRepeatedly(String sql, int runCount) throws IOException {
    List<QueryRun> runs = new ArrayList<>();
    Snapshot before = getCacheNodes().waitUntilIdle();
    HdfsTraffic trafficBefore = hdfs.readTraffic();
    while (runs.size() < runCount) {
      List<List<Object>> rows = session.execute(sql).rows();
      Snapshot after = getCacheNodes().waitUntilIdle();
      // A caught panic would otherwise look like a cache miss.
      assertThat(after.getIncrease("internal_errors", before))
          .as("internal errors of %s", sql)
          .isZero();
      HdfsTraffic trafficAfter = hdfs.readTraffic();
      runs.add(new QueryRun(rows, trafficAfter.minus(trafficBefore), before, after));
      before = after;
      trafficBefore = trafficAfter;
    }
    return runs;
  }

  /** Asserts that {@code sql} returns {@code expected}, and reads from HDFS. */
  @CanIgnoreReturnValue
  QueryRun assertCold(String sql, List<List<Object>> expected) throws IOException {
    QueryRun queryRun = runQuery(sql);
    assertThat(queryRun.rows()).as("cold rows").isEqualTo(expected);
    assertThat(queryRun.traffic().filesOpened()).as("files opened when cold").isPositive();
    assertThat(queryRun.getIncrease("misses")).as("misses when cold").isPositive();
    return queryRun;
  }

  /** Asserts that {@code sql} returns {@code expected} without opening or reading an HDFS file. */
  @CanIgnoreReturnValue
  QueryRun assertWarm(String sql, List<List<Object>> expected) throws IOException {
    QueryRun queryRun = runQuery(sql);
    assertThat(queryRun.rows()).as("warm rows").isEqualTo(expected);
    assertThat(queryRun.traffic()).as("HDFS traffic when warm").isEqualTo(HdfsTraffic.NONE);
    assertThat(queryRun.getIncrease("hits") + queryRun.getDecodedHitCount())
        .as("hits when warm")
        .isPositive();
    return queryRun;
  }

  void assertColdThenWarm(String sql, List<List<Object>> expected) throws IOException {
    assertCold(sql, expected);
    assertWarm(sql, expected);
  }
}
