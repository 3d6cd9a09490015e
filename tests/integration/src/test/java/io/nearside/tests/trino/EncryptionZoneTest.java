package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.HdfsTraffic;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@SqlTest
@ProcessesOnly("The containers share no key store")
final class EncryptionZoneTest {
  private static final String ZONE = "/zone";

  private final SharedCluster cluster;

  EncryptionZoneTest(SharedCluster cluster) throws IOException {
    this.cluster = cluster;
    cluster.getStorage().getHdfs().createEncryptionZone(ZONE);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({"parquet, column_hits", "textfile, hits"})
  void decryptedDataIsCachedOnlyInMemory(String format, String hitCounter) throws IOException {
    String table = "encrypted_" + format;
    String directory = ZONE + getTableDirectory(table);
    cluster
        .newReferenceSession()
        .execute(
            "CREATE TABLE %s %s AS SELECT 'secret' AS word"
                .formatted(table, cluster.getStorage().formatHiveProperties(format, directory)));
    cluster.getFiles().backdateFiles(directory);

    InstrumentedCatalog nearside =
        cluster.createCatalog(
            cluster.getStorage().newNearsideCatalog("zone_" + format).withDisk("32MB"));

    List<QueryRun> runs =
        nearside.assertRowsInEachRun(3, "SELECT word FROM " + table, List.of(List.of("secret")));

    assertThat(runs.getLast().traffic()).isEqualTo(HdfsTraffic.NONE);
    assertThat(runs.getLast().getIncrease(hitCounter)).isPositive();
    assertThat(
            nearside.session().execute("SELECT used_bytes FROM system.cache_disks").getOnlyValue())
        .isEqualTo(0L);
    assertThat(nearside.isTextOnDisk("secret")).isFalse();
  }
}
