package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Catalog;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.TrinoNode;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.crypto.FileEncryptionProperties;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;

@SqlTest
final class EncryptedParquetTest {
  private final SharedCluster cluster;

  EncryptedParquetTest(SharedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void onlyEncryptedFileRangesAreCached() throws IOException {
    cluster.getFiles().upload(writeEncryptedFile("secret"), getTableDirectory("sealed") + "/file");
    cluster.getFiles().backdateFiles(getTableDirectory("sealed"));
    cluster
        .newReferenceSession()
        .execute(
            "CREATE TABLE sealed (word varchar) "
                + cluster
                    .getStorage()
                    .formatHiveProperties("PARQUET", getTableDirectory("sealed")));
    Catalog catalog =
        cluster
            .getStorage()
            .newNearsideCatalog("decrypting")
            .with("nearside.namespace", "sealed")
            .withDisk("32MB");
    InstrumentedCatalog nearside =
        cluster.createCatalog(catalog.with("pme.environment-key-retriever.enabled", true));
    String select = "SELECT word FROM sealed";

    QueryRun last = nearside.assertRowsInEachRun(3, select, List.of(List.of("secret"))).getLast();

    assertThat(last.getIncrease("hits")).isPositive();
    assertThat(last.after().getTotal("column_fills")).isZero();
    assertThat(nearside.isTextOnDisk("PARE")).isTrue();
    assertThat(nearside.isTextOnDisk("secret")).isFalse();
    InstrumentedCatalog keyless =
        cluster.createCatalog(
            cluster
                .getStorage()
                .newNearsideCatalog("keyless")
                .with("nearside.namespace", "sealed"));
    assertThatThrownBy(() -> keyless.session().execute(select)).isInstanceOf(QueryException.class);
  }

  private Path writeEncryptedFile(String word) throws IOException {
    Path file = cluster.resolvePath("sealed.parquet");
    MessageType schema =
        MessageTypeParser.parseMessageType("message row { required binary word (STRING); }");
    try (ParquetWriter<Group> writer =
        ExampleParquetWriter.builder(new LocalOutputFile(file))
            .withConf(new PlainParquetConfiguration())
            .withType(schema)
            .withEncryption(
                FileEncryptionProperties.builder(Base64.getDecoder().decode(TrinoNode.PARQUET_KEY))
                    .build())
            .build()) {
      writer.write(new SimpleGroup(schema).append("word", word));
    }
    return file;
  }
}
