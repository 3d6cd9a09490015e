package io.nearside.bridge.file;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class WriterCheckTest {
  private static final int LISTED_LENGTH = 10;

  @Test
  void objectStoreIsNotCalled() throws IOException {
    assertThat(check("S3A", WriterCheckTest::failCall, WriterCheckTest::failCall)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void nameNodeResponseMakesAReadUnnecessary(boolean isOpenForWrite) throws IOException {
    assertThat(check("hdfs", () -> Optional.of(isOpenForWrite), WriterCheckTest::failCall))
        .isEqualTo(isOpenForWrite);
  }

  @ParameterizedTest
  @CsvSource({"9, true", "10, false", "11, true"})
  void otherFileSystemMustEndAtTheListedLength(int actualLength, boolean isUnderConstruction)
      throws IOException {
    assertThat(
            check(
                "viewfs", Optional::empty, () -> new ByteArrayInputStream(new byte[actualLength])))
        .isEqualTo(isUnderConstruction);
  }

  private static boolean check(
      String scheme,
      WriterCheck.NameNodeQuery nameNode,
      WriterCheck.StreamOpener<ByteArrayInputStream> opener)
      throws IOException {
    return WriterCheck.isUnderConstruction(
        scheme,
        LISTED_LENGTH,
        nameNode,
        opener,
        (stream, position) -> assertThat(stream.skip(position)).isEqualTo(position));
  }

  @SuppressWarnings("TypeParameterUnusedInFormals") // It substitutes for calls of several types.
  private static <T> T failCall() throws IOException {
    throw new IOException("Unexpected call to storage");
  }
}
