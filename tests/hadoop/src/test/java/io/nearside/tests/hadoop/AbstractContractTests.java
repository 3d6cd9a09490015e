package io.nearside.tests.hadoop;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.contract.AbstractContractCreateTest;
import org.apache.hadoop.fs.contract.AbstractContractDeleteTest;
import org.apache.hadoop.fs.contract.AbstractContractGetFileStatusTest;
import org.apache.hadoop.fs.contract.AbstractContractOpenTest;
import org.apache.hadoop.fs.contract.AbstractContractRenameTest;
import org.apache.hadoop.fs.contract.AbstractContractSeekTest;
import org.apache.hadoop.fs.contract.AbstractContractUnbufferTest;
import org.apache.hadoop.fs.contract.AbstractContractVectoredReadTest;
import org.apache.hadoop.fs.contract.AbstractFSContract;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInstance;

/** Runs Hadoop's file system contract tests, with none modified or skipped. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class AbstractContractTests {
  abstract FileSystem getCachingFileSystem();

  @Nested
  final class Open extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class Seek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class Unbuffer extends AbstractContractUnbufferTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class GetFileStatus extends AbstractContractGetFileStatusTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class Create extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class Rename extends AbstractContractRenameTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class Delete extends AbstractContractDeleteTest {
    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }

  @Nested
  final class VectoredRead extends AbstractContractVectoredReadTest {
    VectoredRead(String bufferType) {
      super(bufferType);
    }

    @Override
    protected AbstractFSContract createContract(Configuration configuration) {
      return new HdfsContract(configuration, getCachingFileSystem());
    }
  }
}
