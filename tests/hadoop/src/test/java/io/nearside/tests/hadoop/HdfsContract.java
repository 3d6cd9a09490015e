package io.nearside.tests.hadoop;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.contract.AbstractFSContract;
import org.apache.hadoop.fs.contract.ContractOptions;

/**
 * Declares the capabilities of HDFS, so that the contract tests require all of them of Nearside.
 */
final class HdfsContract extends AbstractFSContract implements ContractOptions {
  private final FileSystem fileSystem;

  HdfsContract(Configuration configuration, FileSystem fileSystem) {
    super(configuration);
    this.fileSystem = fileSystem;
    for (String option :
        List.of(
            IS_CASE_SENSITIVE,
            REJECTS_SEEK_PAST_EOF,
            RENAME_RETURNS_FALSE_IF_DEST_EXISTS,
            RENAME_RETURNS_FALSE_IF_SOURCE_MISSING,
            SUPPORTS_ATOMIC_DIRECTORY_DELETE,
            SUPPORTS_ATOMIC_RENAME,
            SUPPORTS_GETFILESTATUS,
            SUPPORTS_HFLUSH,
            SUPPORTS_HSYNC,
            SUPPORTS_POSITIONED_READABLE,
            SUPPORTS_SEEK,
            SUPPORTS_STRICT_EXCEPTIONS,
            SUPPORTS_UNBUFFER)) {
      configuration.setBoolean(FS_CONTRACT_KEY + option, true);
    }
  }

  @Override
  public FileSystem getTestFileSystem() {
    return fileSystem;
  }

  @Override
  public String getScheme() {
    return "hdfs";
  }

  @Override
  public Path getTestPath() {
    return new Path("/contract");
  }
}
