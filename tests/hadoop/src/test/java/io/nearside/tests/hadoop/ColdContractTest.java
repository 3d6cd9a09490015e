package io.nearside.tests.hadoop;

import static org.assertj.core.api.Assertions.assertThat;

import io.nearside.tests.fixtures.HadoopCacheStatistics;
import java.io.IOException;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.AfterAll;

/** Each contract test writes new files, so its first reads are misses. */
final class ColdContractTest extends AbstractContractTests {
  private final FileSystem cachingFileSystem;

  ColdContractTest() throws IOException {
    cachingFileSystem = SharedServers.newHdfsClient(SharedServers.newSiteProperties("cold"));
  }

  @Override
  FileSystem getCachingFileSystem() {
    return cachingFileSystem;
  }

  @AfterAll
  void assertReadsUsedCache() throws IOException {
    assertThat(HadoopCacheStatistics.getStatistic("misses")).isGreaterThan(100);
  }
}
