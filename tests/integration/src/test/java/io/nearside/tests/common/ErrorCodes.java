package io.nearside.tests.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.nearside.tests.fixtures.QueryException;

/** Asserts that a Nearside catalog fails with the same error code as the reference catalog. */
public final class ErrorCodes {
  private ErrorCodes() {}

  public static void assertSameErrorCode(Runnable referenceQuery, Runnable nearsideQuery) {
    QueryException expected = assertThrows(QueryException.class, referenceQuery::run);
    QueryException actual = assertThrows(QueryException.class, nearsideQuery::run);
    assertThat(actual.getErrorCode())
        .as("error code of '%s' (reference: '%s')", actual.getMessage(), expected.getMessage())
        .isEqualTo(expected.getErrorCode());
  }
}
