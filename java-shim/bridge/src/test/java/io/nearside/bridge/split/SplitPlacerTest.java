package io.nearside.bridge.split;

import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonList;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.InMemoryRemoteFile;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.bridge.stats.SystemColumn;
import io.nearside.bridge.stats.SystemTableId;
import io.nearside.bridge.stats.SystemTableRequest;
import io.nearside.bridge.stats.SystemTables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
final class SplitPlacerTest {
  private static final List<Worker<String>> WORKERS =
      Stream.of("a", "b", "c").map(id -> new Worker<>(id, "host", id)).collect(toList());
  private static final List<SplitDescription> SPLITS =
      IntStream.range(0, 90)
          .mapToObj(index -> new SplitDescription("s3://lake/é" + index, 0, 1000, ""))
          .collect(toList());

  private final InMemoryRemoteFile remote = new InMemoryRemoteFile(1000);
  private NearsideCache cache;
  private SplitPlacer<String> placer;

  @BeforeEach
  void openAsWorkerA(@TempDir Path stateDirectory) throws StartupException {
    cache =
        NearsideCache.open(
            new CacheSettings("placed", "")
                .setLocalNode("a", "host")
                .setStateDirectory(stateDirectory));
    placer = cache.createSplitPlacer(() -> WORKERS);
  }

  @AfterEach
  void closeCache() {
    cache.close();
  }

  @Test
  void coordinatorPollsItsWorkersWithoutScansAndAfterFailures(@TempDir Path stateDirectory)
      throws StartupException, InterruptedException {
    CountDownLatch remainingPolls = new CountDownLatch(2);
    CacheSettings settings =
        new CacheSettings("idle", "").setLocalNode("a", "host").setStateDirectory(stateDirectory);
    try (NearsideCache idleCache = NearsideCache.open(settings)) {
      idleCache.<String>createSplitPlacer(() -> {
        remainingPolls.countDown();
        throw new UnsupportedOperationException("The test lists no workers");
      });
      assertThat(remainingPolls.await(1, MINUTES)).isTrue();
    }
  }

  @Test
  void workerAdmitsSplitsThatArePlacedOnItOrWereNeverScheduledByAddress() throws IOException {
    for (SplitAssignment<String> assignment : assignSplits(SPLITS)) {
      assertThat(getWorkerDecision(createContext(assignment))).isEqualTo("default");
      List<String> addresses = assignment.getPlacement().recordSchedulingAttempt();
      assertThat(addresses).hasSize(1);
      assertThat(assignment.getPlacement().getBundleId()).isPresent();
      assertThat(getWorkerDecision(createContext(assignment)))
          .isEqualTo(addresses.contains("a") ? "default" : "other_worker");
    }
    assertThat(cache.getStatistics()).containsEntry("unplaced_splits", 90L);
  }

  @Test
  void splitsOfASlowWorkerGetFallbackWorkers() throws InterruptedException {
    SplitPlacement<String> delayed = assignSplits(SPLITS).get(0).getPlacement();
    String slowWorker = delayed.recordSchedulingAttempt().get(0);
    Thread.sleep(600);
    assertThat(delayed.recordSchedulingAttempt()).containsExactly(slowWorker);

    List<SplitPlacement<String>> placements =
        assignSplits(SPLITS).stream().map(SplitAssignment::getPlacement).collect(toList());

    assertThat(placements).anyMatch(SplitPlacement::hasFallbackWorker);
    for (SplitPlacement<String> placement : placements) {
      assertThat(placement.recordSchedulingAttempt().indexOf(slowWorker))
          .isEqualTo(placement.hasFallbackWorker() ? 1 : -1);
    }
  }

  @Test
  void scanThatOutlivesItsCatalogRunsOnAnyWorker() {
    try (CoordinatorScan<String> scan = beginScan(CacheMode.AUTO, AccessMode.CATALOG)) {
      cache.close();
      assertThat(scan.assignSplits(SPLITS, PartitionTags.NONE))
          .hasSameSizeAs(SPLITS)
          .allMatch(assignment -> assignment.getPlacement().recordSchedulingAttempt().isEmpty());
    }
  }

  @Test
  void closedScanDiscardsALateBatch() {
    CoordinatorScan<String> scan = beginScan(CacheMode.AUTO, AccessMode.CATALOG);
    scan.close();
    assertThat(scan.assignSplits(SPLITS, PartitionTags.NONE)).isEmpty();
  }

  @Test
  void onlyDisabledCacheAndSecretKeyMakeAScanUncacheable() {
    for (CacheMode mode : CacheMode.values()) {
      for (AccessMode accessMode : AccessMode.values()) {
        try (CoordinatorScan<String> scan = beginScan(mode, accessMode)) {
          boolean expected = mode != CacheMode.OFF && accessMode != AccessMode.SECRET_KEY;
          assertThat(scan.isCacheable()).isEqualTo(expected);
          assertThat(scan.assignSplits(SPLITS, PartitionTags.NONE))
              .allMatch(assignment -> (assignment.getPlacement() != null) == expected);
        }
      }
    }
  }

  @Test
  void tagsAreLoadedOncePerPartitionAndDecideAdmission() {
    List<List<String>> loadedBatches = new ArrayList<>();
    PartitionTags tags =
        new PartitionTags() {
          @Override
          public void loadPartitionTags(List<String> partitions) {
            loadedBatches.add(partitions);
          }

          @Override
          public @Nullable String getCacheTag(String partition) {
            return partition.equals("p=2") ? "false" : null;
          }
        };
    try (CoordinatorScan<String> scan = beginScan(CacheMode.AUTO, AccessMode.CATALOG)) {
      assertThat(scan.assignSplits(describeSplits("p=1", "p=2", "p=1"), tags))
          .extracting(SplitAssignment::isAdmitted)
          .containsExactly(true, false, true);
      assertThat(scan.assignSplits(describeSplits("p=3", "p=2"), tags))
          .extracting(SplitAssignment::isAdmitted)
          .containsExactly(true, false);
    }
    assertThat(loadedBatches).containsExactly(Arrays.asList("p=1", "p=2"), singletonList("p=3"));
  }

  @Test
  void dropAndInvalidationAdvanceTheEpoch() throws IOException {
    List<SplitDescription> splits = describeSplits("p=1", "p=2");
    TableKey table = new TableKey("s", "t");
    List<Long> initial = getEpochs(splits);

    cache.dropTableUnsaved(table.withPartition("p=2"));
    cache.saveEpochs();
    List<Long> afterPartitionDrop = getEpochs(splits);
    cache.dropTables(singletonList(table));
    List<Long> afterTableDrop = getEpochs(splits);
    cache.invalidateTable(table);

    assertThat(afterPartitionDrop.get(0)).isEqualTo(initial.get(0));
    assertThat(afterPartitionDrop.get(1)).isGreaterThan(initial.get(1));
    assertThat(afterTableDrop.get(0)).isGreaterThan(afterPartitionDrop.get(1));
    assertThat(getEpochs(splits).get(0)).isGreaterThan(afterTableDrop.get(0));
  }

  @Test
  void splitDescriptionControlsPlacementAndFileAge() {
    List<SplitDescription> splits = describeSplits("", "");
    splits.get(0).setMovable(false).setFileModifiedMillis(1);
    List<SplitAssignment<String>> assignments = assignSplits(splits);
    assertThat(assignments.get(0).getPlacement()).isNull();
    assertThat(assignments.get(1).getPlacement()).isNotNull();
    assertThat(assignments).extracting(SplitAssignment::hasMinFileAge).containsExactly(true, false);
  }

  @Test
  void engineRestrictionsReachTheWorker() throws IOException {
    SplitAssignment<String> assignment = assignSplits(SPLITS).get(0);
    assertThat(getWorkerDecision(createContext(assignment).setAdmissionAllowed(false)))
        .isEqualTo("other_worker");
    for (QuotaScope scope : QuotaScope.values()) {
      assertThat(getWorkerDecision(createContext(assignment).setEngineQuota(scope, 1 << 20)))
          .isEqualTo("default");
    }
  }

  @Test
  void stampOfAnotherReleaseBypassesTheCache() throws IOException {
    // Release 0.1.0 has 43 bytes for a split without invalidations, and zero for a default
    // decision.
    SplitContext context =
        new SplitContext("query", "s", "t", "", AccessMode.CATALOG)
            .setAssignment(new byte[43], SplitAssignment.UNPLACED_TICKET);
    assertThat(getWorkerDecision(context)).isEqualTo("other_release");
  }

  @Test
  void closedSplitOpensNoFile() {
    WorkerSplit split = cache.openSplit(createContext(assignSplits(SPLITS).get(0)));
    split.close();
    split.close();
    InMemoryRemoteFile.StatusCall statusCall = remote::getVersion;
    assertThatThrownBy(() -> split.openFile("test://file", remote.getVersion(), statusCall))
        .isInstanceOf(IOException.class)
        .hasMessage("The split is closed");
  }

  @Test
  void workersShareTheRing() {
    List<Double> shares = placer.getRingShares(Arrays.asList("a", "b", "c", "coordinator"));
    assertThat(shares.subList(0, 3)).allMatch(share -> share > 0.2 && share < 0.5);
    assertThat(shares.get(3)).isZero();
  }

  private CoordinatorScan<String> beginScan(CacheMode mode, AccessMode accessMode) {
    return placer.beginScan(new ScanDescription("s", "t", emptyMap()), mode, accessMode);
  }

  private List<SplitAssignment<String>> assignSplits(List<SplitDescription> splits) {
    try (CoordinatorScan<String> scan = beginScan(CacheMode.AUTO, AccessMode.CATALOG)) {
      return scan.assignSplits(splits, PartitionTags.NONE);
    }
  }

  private List<Long> getEpochs(List<SplitDescription> splits) {
    return assignSplits(splits).stream().map(SplitAssignment::getEpoch).collect(toList());
  }

  /** Opens a split and its file, and returns {@code last_decision} from {@code cache_tables}. */
  private Object getWorkerDecision(SplitContext context) throws IOException {
    remote.open(cache, remote::getVersion, context).close();
    SystemTables tables = cache.getSystemTables();
    int columnIndex =
        tables.getColumns(SystemTableId.TABLES).stream()
            .map(SystemColumn::getName)
            .collect(toList())
            .indexOf("last_decision");
    return tables.readRows(new SystemTableRequest(SystemTableId.TABLES)).get(0).get(columnIndex);
  }

  private static SplitContext createContext(SplitAssignment<String> assignment) {
    return new SplitContext("query", "s", "t", "", AccessMode.CATALOG)
        .setAssignment(assignment.getStamp(), assignment.getPlacement().getTicket());
  }

  private static List<SplitDescription> describeSplits(String... partitions) {
    return Stream.of(partitions)
        .map(partition -> new SplitDescription("s3://lake/" + partition, 0, 1000, partition))
        .collect(toList());
  }
}
