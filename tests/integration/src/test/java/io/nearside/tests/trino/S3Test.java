package io.nearside.tests.trino;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.Prerequisite;
import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.S3;
import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.nearside.tests.trino.InstrumentedCatalog.QueryRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SqlTest
@ProcessesOnly("Containers cannot reach its S3 servers on loopback")
final class S3Test {
  private static final String CUSTOMER_KEY = Base64.getEncoder().encodeToString(new byte[32]);

  private final SharedCluster cluster;
  private final S3 s3;
  private final S3 otherS3;
  private final CatalogPair hive;

  S3Test(SharedCluster cluster) throws IOException {
    Prerequisite.SEAWEEDFS.checkInstalled();
    this.cluster = cluster;
    s3 = S3.start(cluster.resolvePath("s3"));
    otherS3 = S3.start(cluster.resolvePath("other-s3"));
    hive = cluster.createCatalogPair(s3.connect(cluster.getStorage().newHiveCatalog("s3_hive")));
  }

  @AfterAll
  void stopServers() {
    s3.close();
    otherS3.close();
  }

  @ParameterizedTest(name = "{0}")
  @ValueSource(strings = {"parquet", "orc"})
  void warmHiveTableMakesNoGetRequest(String format) throws IOException {
    String table = "s3_" + format;
    hive.reference()
        .execute(
            "CREATE TABLE %s %s AS SELECT * FROM tpch.tiny.orders"
                .formatted(
                    table, TestStorage.formatHivePropertiesForUri(format, s3.getUri("/" + table))));
    S3.waitForMinFileAge();
    String checksumSql = cluster.buildChecksumQuery(table);
    hive.assertServedAfterFilling(checksumSql);

    assertThat(countGetRequests(hive.nearside().session(), checksumSql)).isZero();
    assertThat(countGetRequests(hive.nearside().withoutScanCache().session(), checksumSql))
        .isZero();
    assertThat(countGetRequests(hive.reference(), checksumSql)).isPositive();
  }

  @Test
  void warmIcebergTableMakesNoGetRequest() throws IOException {
    CatalogPair iceberg =
        cluster.createCatalogPair(s3.connect(cluster.getStorage().newIcebergCatalog("s3_iceberg")));
    iceberg
        .reference()
        .execute(
            "CREATE TABLE s3_orders WITH (location = '%s') AS SELECT * FROM tpch.tiny.orders"
                .formatted(s3.getUri("/orders")));
    iceberg.reference().execute("DELETE FROM s3_orders WHERE o_custkey % 3 = 0");
    String sql = "SELECT checksum(o_comment) FROM s3_orders";
    assertThat(countGetRequests(iceberg.nearside().session(), sql)).isPositive();

    assertThat(iceberg.assertMatchesReference(3, sql).getLast().getDecodedHitCount()).isPositive();

    assertThat(countGetRequests(iceberg.nearside().session(), sql)).isZero();
  }

  @Test
  void objectOverwrittenWithSameLengthReturnsNewRows() throws IOException {
    String select = createTextTable("replaced");
    // These overwrites can have the same modification time, which has a resolution of one second.
    for (String word : List.of("one", "two", "six")) {
      uploadObject(s3, "replaced", word);
      hive.nearside().assertRowsInEachRun(1, select, toSingleRow(word));
    }
    S3.waitForMinFileAge();
    assertThat(
            hive.nearside()
                .assertRowsInEachRun(2, select, toSingleRow("six"))
                .getLast()
                .getIncrease("hits"))
        .isPositive();

    uploadObject(s3, "replaced", "ten");

    hive.nearside().assertRowsInEachRun(1, select, toSingleRow("ten"));
  }

  @Test
  void sameBucketNameOnDifferentEndpointsIsCachedSeparately() throws IOException {
    String select = createTableOnBothServers("twins");
    InstrumentedCatalog other =
        cluster.createCatalog(otherS3.connect(cluster.getStorage().newNearsideCatalog("s3_other")));

    hive.nearside().assertRowsInEachRun(2, select, toSingleRow("this"));
    other.assertRowsInEachRun(2, select, toSingleRow("that"));
  }

  @Test
  void securityMappingDeterminesAccessAndEndpoint() throws IOException {
    String select = createTableOnBothServers("mapped");
    InstrumentedCatalog mapped =
        createCatalogWithMappings(
            "s3_mapped",
            """
            {"user": "alice|carol", "accessKey": "%1$s", "secretKey": "%1$s"},
            {"user": "bob", "accessKey": "%2$s", "secretKey": "%2$s"},
            {"user": "dave", "accessKey": "%1$s", "secretKey": "%1$s", "endpoint": "%3$s"}
            """
                .formatted(S3.OWNER, S3.UNAUTHORIZED_USER, otherS3.getEndpoint()));
    mapped.withUser("alice").assertRowsInEachRun(1, select, toSingleRow("this"));

    QueryRun carol =
        mapped.withUser("carol").assertRowsInEachRun(1, select, toSingleRow("this")).getFirst();

    assertThat(carol.getIncrease("misses")).isZero();
    assertThat(carol.getIncrease("access_proofs")).isEqualTo(1);
    assertThatThrownBy(() -> mapped.withUser("bob").session().execute(select))
        .isInstanceOf(QueryException.class)
        .hasStackTraceContaining("403");
    mapped.withUser("dave").assertRowsInEachRun(2, select, toSingleRow("that"));
  }

  @Test
  void objectsEncryptedWithCustomerKeyAreNotCached() throws IOException {
    InstrumentedCatalog byCatalog =
        cluster.createCatalog(
            s3.connect(cluster.getStorage().newNearsideCatalog("s3_keyed"))
                .with("s3.sse.type", "CUSTOMER")
                .with("s3.sse.customer-key", CUSTOMER_KEY));
    InstrumentedCatalog byMapping =
        createCatalogWithMappings(
            "s3_mapped_key",
            "{\"accessKey\": \"%1$s\", \"secretKey\": \"%1$s\", \"sseCustomerKey\": \"%2$s\"}"
                .formatted(S3.OWNER, CUSTOMER_KEY));
    byCatalog
        .session()
        .execute(
            "CREATE TABLE keyed %s AS SELECT 'secret' AS word"
                .formatted(TestStorage.formatHivePropertiesForUri("PARQUET", s3.getUri("/keyed"))));
    S3.waitForMinFileAge();

    for (InstrumentedCatalog nearside : List.of(byCatalog, byMapping)) {
      QueryRun last =
          nearside
              .assertRowsInEachRun(3, "SELECT word FROM keyed", toSingleRow("secret"))
              .getLast();
      assertThat(last.after().getTotal("hits") + last.after().getTotal("column_hits"))
          .as(nearside.catalog().name())
          .isZero();
    }
    // The splits retain the addresses that the wrapped connector assigned.
    assertThat(byCatalog.getCacheNodes().read().getTotal("preferred_splits")).isZero();
  }

  private InstrumentedCatalog createCatalogWithMappings(String name, String mappings)
      throws IOException {
    Path file =
        Files.writeString(
            cluster.resolvePath(name + ".json"), "{\"mappings\": [" + mappings + "]}");
    return cluster.createCatalog(
        s3.connect(cluster.getStorage().newNearsideCatalog(name))
            .with("s3.security-mapping.enabled", true)
            .with("s3.security-mapping.config-file", file));
  }

  /** Uploads an object with the same key, length and modification time to both servers. */
  private String createTableOnBothServers(String table) throws IOException {
    String select = createTextTable(table);
    long second;
    do {
      second = Instant.now().getEpochSecond();
      uploadObject(s3, table, "this");
      uploadObject(otherS3, table, "that");
    } while (Instant.now().getEpochSecond() != second);
    S3.waitForMinFileAge();
    return select;
  }

  private String createTextTable(String table) throws IOException {
    uploadObject(s3, table, "");
    hive.reference()
        .execute(
            "CREATE TABLE %s (word varchar) %s"
                .formatted(
                    table,
                    TestStorage.formatHivePropertiesForUri("TEXTFILE", s3.getUri("/" + table))));
    return "SELECT word FROM " + table;
  }

  private void uploadObject(S3 server, String table, String word) throws IOException {
    server.upload(
        Files.writeString(cluster.resolvePath("object"), word + "\n"), "/" + table + "/object");
  }

  private long countGetRequests(Session session, String sql) throws IOException {
    long before = s3.readGetRequestCount();
    session.execute(sql);
    return s3.readGetRequestCount() - before;
  }

  private static List<List<Object>> toSingleRow(String word) {
    return List.of(List.of(word));
  }
}
