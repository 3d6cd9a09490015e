package io.nearside.trino.hive.planning;

import com.google.common.collect.Lists;
import io.nearside.bridge.metadata.ListedFile;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.trino.catalog.TableNames;
import io.trino.filesystem.FileEntry;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.metastore.Partition;
import io.trino.metastore.Table;
import io.trino.plugin.hive.fs.BlockLocation;
import io.trino.plugin.hive.fs.DirectoryLister;
import io.trino.plugin.hive.fs.RemoteIterator;
import io.trino.plugin.hive.fs.TrinoFileStatus;
import io.trino.spi.connector.SchemaTableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/**
 * The directory lister of one transaction. It caches the listings of the tables for which the rules
 * allow that.
 */
record NearsideDirectoryLister(
    DirectoryLister delegate, TransactionState transaction, MetadataCache metadataCache)
    implements DirectoryLister {
  @Override
  public RemoteIterator<TrinoFileStatus> listFilesRecursively(
      TrinoFileSystem fileSystem, Table table, Location location) throws IOException {
    SchemaTableName tableName = table.getSchemaTableName();
    Optional<List<ListedFile>> files =
        transaction.mayUseListingCache(tableName)
            ? metadataCache.listFiles(
                transaction.describeDirectory(tableName, location.toString()),
                () -> listStorage(fileSystem, table, location))
            : Optional.empty();
    if (files.isEmpty()) {
      return delegate.listFilesRecursively(fileSystem, table, location);
    }
    transaction.getTracker().recordListing(location.toString());
    Iterator<ListedFile> iterator = files.get().iterator();
    return new RemoteIterator<>() {
      @Override
      public boolean hasNext() {
        return iterator.hasNext();
      }

      @Override
      public TrinoFileStatus next() {
        return toFileStatus(iterator.next());
      }
    };
  }

  /** If this returns true, Trino repeats a listing that lacks a file named by a symlink table. */
  @Override
  public boolean isCached(Location location, SchemaTableName tableName) {
    return transaction.isListingCacheEnabled(tableName) || delegate.isCached(location, tableName);
  }

  @Override
  public void invalidate(Location location, SchemaTableName tableName) {
    delegate.invalidate(location, tableName);
    transaction.getTracker().invalidateDirectory(location.toString());
  }

  @Override
  public void invalidate(Partition partition) {
    delegate.invalidate(partition);
    partition
        .getStorage()
        .getOptionalLocation()
        .ifPresent(transaction.getTracker()::invalidateDirectory);
  }

  @Override
  public void invalidate(Table table) {
    delegate.invalidate(table);
    transaction.getTracker().invalidateTable(TableNames.toTableKey(table.getSchemaTableName()));
  }

  @Override
  public void invalidateAll() {
    delegate.invalidateAll();
    transaction.getTracker().invalidateAll();
  }

  private List<ListedFile> listStorage(TrinoFileSystem fileSystem, Table table, Location location)
      throws IOException {
    // Trino's listing cache may also be enabled. Bypass it, because it ignores metastore events and
    // is shared by all users.
    delegate.invalidate(location, table.getSchemaTableName());
    List<ListedFile> files = new ArrayList<>();
    RemoteIterator<TrinoFileStatus> listing =
        delegate.listFilesRecursively(fileSystem, table, location);
    while (listing.hasNext()) {
      files.add(toListedFile(listing.next()));
    }
    return files;
  }

  private static ListedFile toListedFile(TrinoFileStatus status) {
    return new ListedFile(
        status.getPath(),
        status.getLength(),
        status.getModificationTime(),
        Lists.transform(
            status.getBlockLocations(),
            block -> new ListedFile.Block(block.getOffset(), block.getLength(), block.getHosts())));
  }

  private static TrinoFileStatus toFileStatus(ListedFile file) {
    List<BlockLocation> blocks =
        Lists.transform(
            file.getBlocks(),
            block ->
                new BlockLocation(
                    new FileEntry.Block(block.getHosts(), block.getOffset(), block.getLength())));
    return new TrinoFileStatus(
        blocks, file.getPath(), false, file.getLength(), file.getModifiedMillis());
  }
}
