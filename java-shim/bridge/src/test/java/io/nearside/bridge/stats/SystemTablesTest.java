package io.nearside.bridge.stats;

import static java.util.Collections.emptyList;
import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonList;
import static java.util.Collections.singletonMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.file.CachedFile;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.SplitDescription;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
final class SystemTablesTest {
  private NearsideCache cache;
  private SystemTables tables;

  @BeforeEach
  void openCache(@TempDir Path directory) throws StartupException {
    cache =
        NearsideCache.open(
            new CacheSettings("test", "")
                .setLocalNode("node-1", "host")
                .setStateDirectory(directory.resolve("state"))
                .setDisks(
                    singletonList(directory.resolve("disk").toString()),
                    singletonList(32L << 20),
                    emptyList()));
    tables = cache.getSystemTables();
  }

  @AfterEach
  void closeCache() {
    cache.close();
  }

  @Test
  void everyValueHasTheJavaTypeOfItsColumn() throws IOException {
    readWithSecretKey();
    Map<ColumnType, Class<?>> javaTypes = new EnumMap<>(ColumnType.class);
    javaTypes.put(ColumnType.BIGINT, Long.class);
    javaTypes.put(ColumnType.VARCHAR, String.class);
    javaTypes.put(ColumnType.BOOLEAN, Boolean.class);
    javaTypes.put(ColumnType.DOUBLE, Double.class);
    javaTypes.put(ColumnType.BIGINT_MAP, Map.class);
    Set<ColumnType> checkedTypes = new HashSet<>();
    for (SystemTableId table : SystemTableId.values()) {
      Map<String, Object> row = readOnlyRow(table, new SystemTableRequest(table));
      for (SystemColumn column : tables.getColumns(table)) {
        if (row.get(column.getName()) != null) {
          assertThat(row.get(column.getName()))
              .as("%s", column)
              .isInstanceOf(javaTypes.get(column.getType()));
          checkedTypes.add(column.getType());
        }
      }
    }
    assertThat(checkedTypes).containsExactlyInAnyOrder(ColumnType.values());
  }

  @Test
  void nodeRowHasEveryStatistic() {
    SystemTableRequest request = new SystemTableRequest(SystemTableId.NODES).setRingShare(0.5);
    assertThat(readOnlyRow(SystemTableId.NODES, request))
        .containsKeys(cache.getStatistics().keySet().toArray(new String[0]))
        .containsEntry("node_id", "node-1")
        .containsEntry("disk_max_bytes", 32L << 20)
        .containsEntry("rules_rejected", false)
        .containsEntry("ring_share", 0.5)
        .containsEntry("rules_error", null);
  }

  @Test
  void onlyVisibleTablesHaveRows() throws IOException {
    readWithSecretKey();
    SystemTableRequest request = new SystemTableRequest(SystemTableId.TABLES);
    assertThat(tables.readRows(request.setVisibleTables(emptyList()))).isEmpty();
    request.setVisibleTables(singletonList(new TableKey("s", "t").getHash()));
    assertThat(readOnlyRow(SystemTableId.TABLES, request))
        .containsEntry("bypassed_bytes", singletonMap("secret_key", 9L));
  }

  @Test
  void invalidCapacityIsAnIllegalArgument() {
    SystemTableRequest request =
        new SystemTableRequest(SystemTableId.SIZING).setScorer(null).setCapacity("big");
    assertThatThrownBy(() -> tables.readRows(request))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("Invalid capacity: \"big\" is not a size");
  }

  @Test
  void advisorSizesTheReportedCluster() throws IOException {
    ScanDescription description = new ScanDescription("s", "t", emptyMap()).setUser("ada");
    try (CoordinatorScan<String> scan =
        cache
            .<String>createSplitPlacer(Collections::emptyList)
            .beginScan(description, CacheMode.AUTO, AccessMode.CATALOG)) {
      scan.assignSplits(
          singletonList(new SplitDescription("s3://lake/0", 0, 1000, "")), PartitionTags.NONE);
    }
    Map<String, Long> counters = cache.getStatistics();
    counters.keySet().retainAll(cache.getClusterCounterNames());
    assertThat(counters).hasSameSizeAs(cache.getClusterCounterNames());

    cache.updateClusterStatistics(7L << 30, counters);

    assertThat(tables.readRows(new SystemTableRequest(SystemTableId.SIZING)))
        .anyMatch(row -> row.subList(0, 2).equals(Arrays.<Object>asList(1.0, 7L << 30)));
  }

  private void readWithSecretKey() throws IOException {
    InMemoryRemoteFile remote = new InMemoryRemoteFile(100);
    SplitContext context = new SplitContext("query", "s", "t", "", AccessMode.SECRET_KEY);
    try (CachedFile file = remote.open(cache, remote::getVersion, context)) {
      remote.readThroughCache(file, 0, 9);
    }
  }

  private Map<String, Object> readOnlyRow(SystemTableId table, SystemTableRequest request) {
    List<List<Object>> rows = tables.readRows(request);
    assertThat(rows).hasSize(1);
    assertThat(rows.get(0)).hasSameSizeAs(tables.getColumns(table));
    Iterator<Object> values = rows.get(0).iterator();
    Map<String, Object> row = new HashMap<>();
    tables.getColumns(table).forEach(column -> row.put(column.getName(), values.next()));
    return row;
  }
}
