package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.Prerequisite;
import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** S3 decrypts objects transparently, so these tests need no key server. */
@SqlTest
final class KmsTest {
  private final SharedCluster cluster;
  private final S3 s3;

  KmsTest(SharedCluster cluster) throws IOException {
    Prerequisite.SEAWEEDFS.checkInstalled();
    this.cluster = cluster;
    s3 = S3.start(cluster.resolvePath("kms-s3"));
    InstrumentedCatalog writer = cluster.createCatalog(newCatalog("kms_writer"));
    for (String format : List.of("parquet", "textfile")) {
      writer
          .session()
          .execute(
              "CREATE TABLE kms_%s %s AS SELECT 'secret' AS word"
                  .formatted(
                      format,
                      TestStorage.formatHivePropertiesForUri(format, s3.getUri("/" + format))));
    }
    S3.waitForMinFileAge();
  }

  @AfterAll
  void stopServer() {
    s3.close();
  }

  @Test
  void kmsKeyInCatalogDisablesDiskTier() throws IOException {
    assertThat(warmAndGetDiskBytes(newKmsCatalog("kms_catalog"))).isZero();
  }

  @Test
  void kmsKeyInSecurityMappingDisablesDiskTier() throws IOException {
    Path mappings =
        Files.writeString(
            cluster.resolvePath("kms-mappings.json"),
            """
            {"mappings": [{"accessKey": "%1$s", "secretKey": "%1$s", "kmsKeyId": "key"}]}
            """
                .formatted(S3.OWNER));
    Catalog mapped =
        newCatalog("kms_mapped")
            .with("s3.security-mapping.enabled", true)
            .with("s3.security-mapping.config-file", mappings);

    assertThat(warmAndGetDiskBytes(mapped)).isZero();
  }

  @Test
  void kmsDataOnDiskPropertyEnablesDiskTier() throws IOException {
    assertThat(
            warmAndGetDiskBytes(
                newKmsCatalog("kms_allowed").with("nearside.kms-data-on-disk", true)))
        .isPositive();
  }

  private Catalog newCatalog(String name) {
    return s3.connect(cluster.getStorage().newNearsideCatalog(name)).withDisk("32MB");
  }

  private Catalog newKmsCatalog(String name) {
    return newCatalog(name).with("s3.sse.type", "KMS").with("s3.sse.kms-key-id", "key");
  }

  private long warmAndGetDiskBytes(Catalog catalog) throws IOException {
    InstrumentedCatalog nearside = cluster.createCatalog(catalog);
    List<List<Object>> rows = List.of(List.of("secret"));
    QueryRun columnRun =
        nearside.assertRowsInEachRun(3, "SELECT word FROM kms_parquet", rows).getLast();
    QueryRun rangeRun =
        nearside.assertRowsInEachRun(2, "SELECT word FROM kms_textfile", rows).getLast();
    assertThat(columnRun.getDecodedHitCount()).isPositive();
    assertThat(rangeRun.getIncrease("hits")).isPositive();
    return rangeRun.after().getTotal("disk_used_bytes");
  }
}
