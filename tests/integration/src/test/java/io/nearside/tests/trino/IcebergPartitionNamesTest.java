package io.nearside.tests.trino;

import static io.nearside.tests.trino.SharedCluster.getTableDirectory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.tests.fixtures.QueryException;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SqlTest
final class IcebergPartitionNamesTest {
  private static final String INVALIDATE = "CALL system.cache_invalidate('test', 'spelled', '%s')";
  private static final String PRELOAD =
      "SELECT * FROM TABLE(system.cache_preload('test', 'spelled', '%s'))";

  private final CatalogPair iceberg;

  IcebergPartitionNamesTest(SharedCluster cluster) {
    iceberg = cluster.createCatalogPair(cluster.getStorage().newIcebergCatalog("spelling"));
    iceberg
        .reference()
        .execute(
            """
            CREATE TABLE spelled WITH (location = '%s', partitioning = ARRAY['day(dt)', 'city']) AS
            SELECT * FROM (VALUES (1, DATE '2027-01-03', 'New York'), (2, DATE '2027-01-03', 'a/b+c'),
                (3, DATE '2027-01-04', NULL)) t(id, dt, city)
            """
                .formatted(cluster.getStorage().getHdfs().getUri(getTableDirectory("spelled"))));
  }

  @Test
  void eachPartitionColumnValueInvalidatesOnePartition() throws IOException {
    String sql = "SELECT sum(id) FROM spelled";
    iceberg.assertMatchesReference(1, sql);
    List<Object> names =
        iceberg.reference().execute("SELECT \"$partition\" AS name FROM spelled").getColumn("name");
    assertThat(names).hasSize(3);

    for (Object name : names) {
      iceberg.nearside().session().execute(INVALIDATE.formatted(name));

      assertThat(iceberg.assertMatchesReference(1, sql).getFirst().traffic().filesOpened())
          .as("%s", name)
          .isOne();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"dt_day=2027-1-3/city=New York", "dt_day=2027-01-04/city=New York"})
  void unknownPartitionNameIsRejected(String name) {
    Session session = iceberg.nearside().session();
    for (String statement : List.of(INVALIDATE, PRELOAD)) {
      assertThatThrownBy(() -> session.execute(statement.formatted(name)))
          .isInstanceOf(QueryException.class)
          .hasMessageContaining("has no partition");
    }
  }
}
