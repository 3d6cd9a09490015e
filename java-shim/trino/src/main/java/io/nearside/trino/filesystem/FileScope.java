package io.nearside.trino.filesystem;

import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.TrinoInputStream;
import java.io.IOException;

/**
 * Determines how the current thread opens files. Trino's file readers do not pass the split to the
 * file system, so this scoped value carries it to {@link CachingFileSystem}. Within any scope,
 * reads bypass the coordinator's cache of Iceberg metadata files.
 */
public interface FileScope {
  ScopedValue<FileScope> CURRENT = ScopedValue.newInstance();

  /** Opens files in storage, bypassing both Nearside and Trino's in-memory cache. */
  FileScope UNCACHED =
      new FileScope() {
        @Override
        public TrinoInput openInput(TrinoInputFile file) throws IOException {
          return file.newInput();
        }

        @Override
        public TrinoInputStream openStream(TrinoInputFile file) throws IOException {
          return file.newStream();
        }
      };

  TrinoInput openInput(TrinoInputFile file) throws IOException;

  TrinoInputStream openStream(TrinoInputFile file) throws IOException;

  /** Calls {@code action} with this scope as the current thread's scope. */
  default <T, X extends Throwable> T callInScope(ScopedValue.CallableOp<T, X> action) throws X {
    return ScopedValue.where(CURRENT, this).call(action);
  }
}
