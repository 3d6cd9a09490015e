package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.nearside.tests.common.ErrorCodes;
import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;

/**
 * A Nearside catalog and a reference catalog with the unmodified connector, whose results must be
 * equal under the same session properties.
 */
record CatalogPair(Catalog referenceCatalog, Session reference, InstrumentedCatalog nearside) {
  CatalogPair withCatalogProperty(String name, Object value) {
    String text = value.toString();
    return new CatalogPair(
        referenceCatalog,
        reference.with(referenceCatalog.name() + "." + name, text),
        nearside.withSession(
            nearside.session().with(nearside.catalog().name() + "." + name, text)));
  }

  CatalogPair withSystemProperty(String name, String value) {
    return new CatalogPair(
        referenceCatalog,
        reference.with(name, value),
        nearside.withSession(nearside.session().with(name, value)));
  }

  @CanIgnoreReturnValue
  List<QueryRun> assertMatchesReference(int runCount, String sql) throws IOException {
    return nearside.assertRowsInEachRun(runCount, sql, reference.execute(sql).rows());
  }

  /** Asserts that columns or fragments that are already cached serve the query. */
  @CanIgnoreReturnValue
  QueryRun assertServedInFirstRun(String sql) throws IOException {
    return assertServedInRun(1, sql);
  }

  /**
   * Runs the query cold, again to fill its columns, and returns the third run, which they serve.
   */
  @CanIgnoreReturnValue
  QueryRun assertServedAfterFilling(String sql) throws IOException {
    return assertServedInRun(3, sql);
  }

  /**
   * Asserts that fragments serve the fourth run. The query must select at most 1/8 of each split.
   */
  @CanIgnoreReturnValue
  QueryRun assertServedFromFragments(String sql) throws IOException {
    QueryRun last = assertServedInRun(4, sql);
    assertThat(last.getIncrease("column_hits")).as("column hits of %s", sql).isZero();
    return last;
  }

  /** Asserts that the query fails on both catalogs, with the same error code. */
  void assertSameErrorCode(String sql) {
    ErrorCodes.assertSameErrorCode(
        () -> reference.execute(sql), () -> nearside.session().execute(sql));
  }

  private QueryRun assertServedInRun(int runNumber, String sql) throws IOException {
    QueryRun last = assertMatchesReference(runNumber, sql).getLast();
    last.assertServedFromDecodedCache(sql);
    return last;
  }
}
