package io.nearside.manager;

import static org.assertj.core.api.Assertions.assertThat;

import io.trino.filesystem.Location;
import io.trino.filesystem.cache.CacheKeyProvider;
import io.trino.spi.cache.CacheKey;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class FileKeyTest {
  private static final String UUID = "1b4e28ba-2fa1-41d2-883f-0016d3cca427";
  private static final String TABLE = "s3://lake/orders/";
  private static final Instant NOW = Instant.parse("2027-01-02T00:00:00Z");
  private static final String OLD_VERSION = "2027-01-01T00:00:00.250Z#100";

  @ParameterizedTest
  @ValueSource(
      strings = {
        // Delta Lake
        "part-00000-" + UUID + "-c000.snappy.parquet",
        "dt=1/20270101_000000_00001_abcde_" + UUID,
        "deletion_vector_" + UUID + ".bin",
        "_change_data/cdc-00000-" + UUID + ".c000.snappy.parquet",
        // Iceberg
        "data/00000-0-" + UUID + "-0-00001.parquet",
        "metadata/00001-" + UUID + ".metadata.json",
        "metadata/snap-1-1-" + UUID + ".avro",
        "metadata/" + UUID + "-m0.avro"
      })
  void locationWithUniqueFileNameIdentifiesContent(String path) {
    assertThat(parse(createKey(TABLE + path))).map(FileKey::getUri).contains(TABLE + path);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "metadata/version-hint.text",
        "metadata/v1.metadata.json",
        "imported/000000_0",
        "part-0.parquet",
        UUID + "/part-0.parquet",
        "name-based-1b4e28ba-2fa1-31d2-883f-0016d3cca427.parquet"
      })
  void locationWithReusableFileNameIsRejected(String path) {
    assertThat(parse(createKey(TABLE + path))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "00000000000000000000.json",
        "00000000000000000000.crc",
        "00000000000000000010.checkpoint.parquet",
        "00000000000000000010.checkpoint." + UUID + ".json",
        "_sidecars/" + UUID + ".parquet",
        "_last_checkpoint"
      })
  void deltaLogIsRejectedWithAndWithoutVersion(String name) {
    CacheKey key = createKey(TABLE + "_delta_log/" + name);

    assertThat(parse(key)).isEmpty();
    assertThat(parse(key.append(OLD_VERSION))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        ".hoodie/hoodie.properties",
        ".hoodie/timeline/20270101000000000_20270101000001000.commit",
        "dt=1/." + UUID + "-0_20270101000000000.log.1_0-1-0",
        "dt=1/" + UUID + "-0_0-1-0_20270101000000000.parquet"
      })
  void hudiFileIsIdentifiedByItsVersion(String path) {
    FileKey key = parse(createKey(TABLE + path).append(OLD_VERSION)).orElseThrow();

    assertThat(key.getUri()).isEqualTo(TABLE + path);
    assertThat(key.getContentId()).isEqualTo(OLD_VERSION);
    assertThat(key.isAppendable()).isEqualTo(!path.endsWith(".parquet"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2027-01-01T23:59:58.001Z#100",
        "2027-01-03T00:00:00Z#100",
        "1970-01-01T00:00:00Z#100",
        "2027-13-01T00:00:00Z#100"
      })
  void versionThatCanRecurIsRejected(String version) {
    assertThat(parse(createKey(TABLE + UUID).append(version))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"abfs://container@account:443/a//b", "local:///a", "/a/b"})
  void uriEqualsLocation(String location) {
    FileKey key = parse(createKey(location).append(OLD_VERSION)).orElseThrow();

    assertThat(key.getUri()).isEqualTo(location);
    assertThat(key.getScheme()).isEqualTo(Location.of(location).scheme().orElse(""));
  }

  @Test
  void keyOfAnotherFormIsRejected() {
    assertThat(parse(CacheKey.of("lake"))).isEmpty();
    assertThat(parse(CacheKey.of("lake", "filesystem.data", UUID))).isEmpty();
    assertThat(parse(CacheKey.of("lake", "results", "s3://lake", UUID))).isEmpty();
  }

  private static CacheKey createKey(String location) {
    return CacheKey.of("lake", "filesystem.data")
        .append(CacheKeyProvider.locationKey(Location.of(location)));
  }

  private static Optional<FileKey> parse(CacheKey key) {
    return FileKey.parse(key, NOW);
  }
}
