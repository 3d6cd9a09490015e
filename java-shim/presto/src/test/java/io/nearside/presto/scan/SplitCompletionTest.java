package io.nearside.presto.scan;

import static java.util.Collections.emptyList;
import static java.util.Collections.emptyMap;
import static java.util.Collections.singletonList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.facebook.presto.common.Page;
import com.facebook.presto.spi.ConnectorPageSource;
import com.facebook.presto.spi.FixedPageSource;
import com.facebook.presto.spi.InMemoryRecordSet;
import com.facebook.presto.spi.RecordPageSource;
import com.google.common.collect.ImmutableList;
import io.nearside.bridge.NearsideCache;
import io.nearside.bridge.config.AccessMode;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.config.CacheSettings;
import io.nearside.bridge.file.FileVersion;
import io.nearside.bridge.split.CoordinatorScan;
import io.nearside.bridge.split.PartitionTags;
import io.nearside.bridge.split.ScanDescription;
import io.nearside.bridge.split.SplitAssignment;
import io.nearside.bridge.split.SplitContext;
import io.nearside.bridge.split.SplitDescription;
import io.nearside.bridge.split.Worker;
import io.nearside.bridge.split.WorkerSplit;
import io.nearside.hadoop.stream.CachedInputStream;
import io.nearside.presto.filesystem.SplitCompletion;
import io.nearside.presto.filesystem.StorageFile;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class SplitCompletionTest {
  private static final int FILE_BYTES = 1 << 20;
  private static final int READ_BYTES = 1000;

  /** The scan exceeds the size limit unless a completed split shows a low read ratio. */
  @ParameterizedTest
  @CsvSource({
    "pages, completed, true",
    "pages, cancelled, false",
    "pages, failed, false",
    "records, completed, true",
    "records, cancelled, false"
  })
  void onlyCompletedSplitLowersTheScanSizeEstimate(
      String sourceType, String outcome, boolean isAdmitted, @TempDir File directory)
      throws Exception {
    File file = Files.write(new File(directory, "file").toPath(), new byte[FILE_BYTES]).toFile();
    ScanDescription description =
        new ScanDescription("sales", "orders", emptyMap()).setExpectedSize(1L << 30, 0);
    try (NearsideCache cache =
            NearsideCache.open(
                new CacheSettings("hive", "")
                    .setLocalNode("node", "host")
                    .setMemoryBytes(32 << 20));
        CoordinatorScan<String> scan =
            cache
                .createSplitPlacer(() -> singletonList(new Worker<>("node", "host", "address")))
                .beginScan(description, CacheMode.AUTO, AccessMode.CATALOG)) {
      SplitDescription split = new SplitDescription(file.getPath(), 0, FILE_BYTES, "");
      byte[] stamp = scan.assignSplits(singletonList(split), PartitionTags.NONE).get(0).getStamp();
      SplitCompletion completion = readSplit(cache, stamp, file);
      try (ConnectorPageSource source =
          NearsidePageSourceProvider.wrapSource(
              createSource(sourceType, outcome), emptyList(), completion)) {
        assertThat(source instanceof RecordPageSource).isEqualTo(sourceType.equals("records"));
        if (outcome.equals("failed")) {
          assertThatThrownBy(source::getNextPage).hasMessage("injected");
        }
        while (outcome.equals("completed") && !source.isFinished()) {
          source.getNextPage();
        }
      }

      readSplit(cache, stamp, file).close();

      assertThat(cache.getStatistics())
          .containsEntry("unkept_bytes", (isAdmitted ? 1L : 2L) * READ_BYTES);
    }
  }

  private static ConnectorPageSource createSource(String sourceType, String outcome) {
    if (sourceType.equals("records")) {
      return new RecordPageSource(
          new InMemoryRecordSet(emptyList(), ImmutableList.of(emptyList())));
    }
    return new FixedPageSource(ImmutableList.of(new Page(1))) {
      @Override
      public Page getNextPage() {
        if (outcome.equals("failed")) {
          // A failed Hive page source also reports that it is finished.
          super.getNextPage();
          throw new IllegalStateException("injected");
        }
        return super.getNextPage();
      }
    };
  }

  /** Opens a split and reads {@link #READ_BYTES} of it. The caller must close the result. */
  private static SplitCompletion readSplit(NearsideCache cache, byte[] stamp, File file)
      throws IOException {
    RawLocalFileSystem fileSystem = new RawLocalFileSystem();
    fileSystem.initialize(URI.create("file:///"), new Configuration(false));
    Path path = new Path(file.toURI());
    WorkerSplit split =
        cache.openSplit(
            new SplitContext("query", "sales", "orders", "", AccessMode.CATALOG)
                .setAssignment(stamp, SplitAssignment.UNPLACED_TICKET));
    SplitCompletion completion = new SplitCompletion(split, FILE_BYTES);
    try (CachedInputStream stream =
        new StorageFile(fileSystem, path, () -> fileSystem.open(path))
            .openCachedStream(split, FileVersion.ofImmutableFile(FILE_BYTES, "content"), false)) {
      completion.addFile(stream.getFile());
      stream.readFully(0, new byte[READ_BYTES]);
    }
    return completion;
  }
}
