package io.nearside.bridge.connector;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.internals.ProcedureHandles;
import io.nearside.bridge.metadata.ListedFile;
import io.nearside.bridge.metadata.ListingRequest;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.Worker;
import java.io.File;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests {@link ConnectorCache} and {@link TransactionTracker} with the native library. */
final class InvalidationTest {
  private static final String RULES =
      "{\"rules\": [{\"table\": \"orders\", \"listing_staleness\": \"1h\"}]}";
  private static final String DAY_1 = "day=1";
  private static final String DAY_2 = "day=2";

  private File stateDirectory;
  private ConnectorCache<String> connectorCache;
  private TransactionTracker tracker;
  private TableKey table;

  @BeforeEach
  void openCache(@TempDir Path directory) throws Exception {
    stateDirectory = directory.resolve("state").toFile();
    CacheSettings settings =
        new CacheSettings("invalidation", "")
            .setLocalNode("node", "host")
            .setMemoryBytes(64 << 20)
            .setStateDirectory(stateDirectory.toPath())
            .setRulesFile(Files.write(directory.resolve("rules.json"), RULES.getBytes(UTF_8)));
    connectorCache =
        new ConnectorCache<>(
            "invalidation", settings, () -> singletonList(new Worker<>("node", "host", "address")));
    tracker = new TransactionTracker(connectorCache);
    table = new TableKey("sales", "orders");
  }

  @AfterEach
  void closeCache() {
    connectorCache.close();
  }

  @Test
  void mbeanExistsFromRegistrationUntilClose() throws Exception {
    ObjectName name = new ObjectName("nearside:type=Cache,name=invalidation");
    assertThat(ManagementFactory.getPlatformMBeanServer().isRegistered(name)).isFalse();

    connectorCache.registerMBean();
    assertThat(ManagementFactory.getPlatformMBeanServer().isRegistered(name)).isTrue();

    connectorCache.close();
    assertThat(ManagementFactory.getPlatformMBeanServer().isRegistered(name)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void invalidationAffectsOnlyTheNamedPartitionOrTable(boolean isWholeTable) throws IOException {
    long day1Epoch = getEpoch(DAY_1);
    long day2Epoch = getEpoch(DAY_2);
    listDirectory(DAY_1);
    listDirectory(DAY_2);

    connectorCache.invalidate(table, isWholeTable ? Optional.empty() : Optional.of(DAY_1));

    assertThat(getEpoch(DAY_1)).isNotEqualTo(day1Epoch);
    assertThat(listDirectory(DAY_1)).isEqualTo(Lookup.MISS);
    assertThat(getEpoch(DAY_2) != day2Epoch).isEqualTo(isWholeTable);
    assertThat(listDirectory(DAY_2)).isEqualTo(isWholeTable ? Lookup.MISS : Lookup.HIT);
  }

  @ParameterizedTest
  @ValueSource(strings = {"table", "partition", "directory", "all"})
  void writeInvalidatesListingsImmediatelyAndAgainAtTheEnd(String scope) throws IOException {
    listDirectory(DAY_1);

    switch (scope) {
      case "table":
        tracker.invalidateTable(table);
        break;
      case "partition":
        tracker.invalidatePartition(table, DAY_1);
        break;
      case "directory":
        tracker.invalidateDirectory(getDirectory(DAY_1));
        break;
      default:
        tracker.invalidateAll();
    }

    assertThat(listDirectory(DAY_1)).isEqualTo(Lookup.MISS);
    assertThat(listDirectory(DAY_1)).isEqualTo(Lookup.HIT);
    tracker.finishTransaction(true);
    assertThat(listDirectory(DAY_1)).isEqualTo(Lookup.MISS);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void usedListingIsInvalidatedUnlessTheTransactionCommits(boolean isCommitted) throws IOException {
    listDirectory(DAY_1);
    tracker.recordListing(getDirectory(DAY_1));

    tracker.finishTransaction(isCommitted);

    assertThat(listDirectory(DAY_1)).isEqualTo(isCommitted ? Lookup.HIT : Lookup.MISS);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void insertInvalidatesTheTableUnlessItCommits(boolean isCommitted) throws IOException {
    tracker.recordInsert(table);
    listDirectory(DAY_1);

    tracker.finishTransaction(isCommitted);

    assertThat(listDirectory(DAY_1)).isEqualTo(isCommitted ? Lookup.HIT : Lookup.MISS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", DAY_1})
  void scheduledDropTakesEffectAtTheEnd(String partitionName) throws IOException {
    long epoch = getEpoch(partitionName);

    tracker.scheduleDataDrop(table, partitionName);
    assertThat(getEpoch(partitionName)).isEqualTo(epoch);

    tracker.finishTransaction(false);
    assertThat(getEpoch(partitionName)).isNotEqualTo(epoch);
  }

  @Test
  void droppedPartitionChangesItsEpochImmediatelyAndIsSavedByTheEnd() throws IOException {
    long day1Epoch = getEpoch(DAY_1);
    long day2Epoch = getEpoch(DAY_2);
    long epochFileBytes = getEpochFileBytes();

    tracker.dropPartition(table, Optional.of(DAY_1));
    assertThat(getEpoch(DAY_1)).isNotEqualTo(day1Epoch);
    assertThat(getEpoch(DAY_2)).isEqualTo(day2Epoch);

    tracker.finishTransaction(true);
    assertThat(getEpochFileBytes()).isGreaterThan(epochFileBytes);
  }

  @Test
  void droppedPartitionWithAnUnknownNameDropsTheWholeTable() throws IOException {
    long epoch = getEpoch(DAY_2);

    tracker.dropPartition(table, Optional.empty());

    assertThat(getEpoch(DAY_2)).isNotEqualTo(epoch);
  }

  @Test
  void failedProcedureStillSavesItsDrops() {
    long epochFileBytes = getEpochFileBytes();
    MethodHandle procedure =
        ProcedureHandles.addEpochSave(
            ProcedureHandles.bindMethod(this, "dropPartitionAndFail", String.class),
            connectorCache.getCache());

    assertThatThrownBy(() -> procedure.invokeWithArguments(DAY_1)).hasMessage("injected");

    assertThat(getEpochFileBytes()).isGreaterThan(epochFileBytes);
  }

  void dropPartitionAndFail(String partitionName) throws IOException {
    connectorCache.dropPartition(table, Optional.of(partitionName));
    throw new IOException("injected");
  }

  private enum Lookup {
    HIT,
    MISS
  }

  /** Lists the partition's directory through the cache, and returns whether that called storage. */
  private Lookup listDirectory(String partitionName) throws IOException {
    String directory = getDirectory(partitionName);
    AtomicBoolean hasCalledStorage = new AtomicBoolean();
    connectorCache
        .getMetadataCache()
        .listFiles(
            new ListingRequest("sales", "orders", partitionName, directory, "", true),
            () -> {
              hasCalledStorage.set(true);
              return singletonList(
                  new ListedFile(directory + "/file", 1, 1, Collections.emptyList()));
            });
    return hasCalledStorage.get() ? Lookup.MISS : Lookup.HIT;
  }

  private long getEpoch(String partitionName) {
    ScanDescription description = new ScanDescription("sales", "orders", emptyMap());
    SplitDescription split = new SplitDescription("test://orders/file", 0, 1, partitionName);
    try (CoordinatorScan<String> scan =
        connectorCache
            .getSplitPlacer()
            .beginScan(description, CacheMode.AUTO, AccessMode.CATALOG)) {
      return scan.assignSplits(singletonList(split), PartitionTags.NONE).get(0).getEpoch();
    }
  }

  private long getEpochFileBytes() {
    return Arrays.stream(stateDirectory.listFiles((parent, name) -> name.startsWith("epochs-")))
        .mapToLong(File::length)
        .sum();
  }

  private static String getDirectory(String partitionName) {
    return "test://orders/" + partitionName;
  }
}
