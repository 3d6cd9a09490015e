package io.nearside.bridge.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.CacheSettings;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
final class MetadataCacheTest {
  private static final String LOCATION = "hdfs://lake/t/p=1";
  private static final List<ListedFile> FILES =
      Arrays.asList(
          new ListedFile(
              LOCATION + "/größe",
              300,
              1_800_000_000_000L,
              Arrays.asList(
                  new ListedFile.Block(0, 200, Arrays.asList("one", "two")),
                  new ListedFile.Block(200, 100, Arrays.asList("three", "one")))),
          new ListedFile(LOCATION + "/empty", 0, 0, emptyList()),
          new ListedFile(
              LOCATION + "/remote", 7, 5, singletonList(new ListedFile.Block(0, 7, emptyList()))));

  private final AtomicInteger storageCallCount = new AtomicInteger();
  private NearsideCache cache;
  private MetadataCache metadata;

  @BeforeEach
  void openCache(@TempDir Path directory) throws Exception {
    String rules =
        "{\"rules\": [{\"table\": \"t\", \"cache\": true, \"listing_staleness\": \"1h\"}]}";
    Path rulesFile = Files.write(directory.resolve("rules.json"), rules.getBytes(UTF_8));
    cache =
        NearsideCache.open(
            new CacheSettings("test", "").setRulesFile(rulesFile).setPreloadEnabled(true));
    metadata = cache.getMetadataCache();
  }

  @AfterEach
  void closeCache() {
    cache.close();
  }

  @Test
  void listingIsServedUnchangedUntilItIsInvalidated() throws IOException {
    TableKey table = new TableKey("s", "t");
    List<Runnable> invalidations =
        Arrays.asList(
            () -> metadata.invalidateTable(table),
            () -> metadata.invalidatePartition(table, "p=1"),
            () -> metadata.invalidateDirectory(LOCATION),
            metadata::invalidateAll,
            metadata::resetAfterLostEvents);
    for (Runnable invalidation : invalidations) {
      assertThat(listFiles("t")).containsSame(FILES);
      assertThat(listFiles("t").get())
          .isNotSameAs(FILES)
          .usingRecursiveComparison()
          .isEqualTo(FILES);
      invalidation.run();
    }
    assertThat(storageCallCount).hasValue(invalidations.size());
    assertThat(cache.getStatistics()).containsEntry("metastore_resets", 1L);
  }

  @Test
  void tableWithoutARuleIsNotListed() throws IOException {
    assertThat(metadata.isListingCached("s", "t")).isTrue();
    assertThat(metadata.isListingCached("s", "other")).isFalse();
    assertThat(listFiles("other")).isEmpty();
    assertThat(storageCallCount).hasValue(0);
  }

  @Test
  void storageExceptionPropagatesUnchanged() {
    IOException failure = new FileNotFoundException(LOCATION);
    MetadataCache.DirectoryLister failingLister =
        () -> {
          throw failure;
        };
    assertThatThrownBy(() -> metadata.listFiles(createRequest("t"), failingLister))
        .isSameAs(failure);
  }

  @Test
  void addedPartitionChangesVersionsAndIsPreloaded() throws InterruptedException {
    TableKey table = new TableKey("s", "t");
    long tableVersion = metadata.getVersion(table, table);
    long partitionVersion = metadata.getVersion(table, table.withPartition("p=1"));
    long namesVersion = metadata.getPartitionNamesVersion(table);
    EventBatch events = new EventBatch();
    events.addEvent(
        11,
        "ADD_PARTITION",
        "s",
        "t",
        "{\"db\": \"s\", \"table\": \"t\", \"partitions\": [{\"p\": \"1\"}]}");
    events.addEvent(12, "OPEN_TXN", null, null, null);

    assertThat(metadata.applyEvents(10, 12, events)).isEqualTo(12);

    assertThat(metadata.getVersion(table, table)).isEqualTo(tableVersion);
    assertThat(metadata.getVersion(table, table.withPartition("p=1")))
        .isNotEqualTo(partitionVersion);
    assertThat(metadata.getPartitionNamesVersion(table)).isNotEqualTo(namesVersion);
    Optional<Preload> preload = Optional.empty();
    while (!preload.isPresent()) {
      Thread.sleep(50);
      preload = metadata.pollPreload();
    }
    assertThat(preload.get())
        .extracting(
            Preload::getSchema, Preload::getTable, Preload::getPartition, Preload::getColumns)
        .containsExactly("s", "t", "p=1", emptyList());
  }

  @Test
  void lookupsAndPreloadsAreCounted() {
    metadata.recordLookups(5, 3);
    metadata.recordPreload(false);
    assertThat(cache.getStatistics())
        .containsEntry("metastore_hits", 5L)
        .containsEntry("metastore_misses", 3L)
        .containsEntry("preloads", 0L)
        .containsEntry("skipped_preloads", 1L);
  }

  private Optional<List<ListedFile>> listFiles(String table) throws IOException {
    return metadata.listFiles(
        createRequest(table),
        () -> {
          storageCallCount.incrementAndGet();
          return FILES;
        });
  }

  private static ListingRequest createRequest(String table) {
    return new ListingRequest("s", table, "p=1", LOCATION, "", true);
  }
}
