package io.nearside.presto.internals;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class PrestoInternalsTest {
  @Test
  void supportedReleaseHasEveryMember() {
    assertThatCode(PrestoInternals::verifyMembers).doesNotThrowAnyException();
  }

  /** Guice can construct {@link Object} but not {@link Integer}. */
  @ParameterizedTest
  @ValueSource(classes = {Object.class, Integer.class})
  void missingConstructorIsReportedWithItsClass(Class<?> type) {
    assertThatThrownBy(() -> PrestoInternals.findMetastoreConstructor(type))
        .isInstanceOf(NoSuchMethodException.class)
        .hasMessageContainingAll(type.getName(), "ExtendedHiveMetastore");
  }
}
