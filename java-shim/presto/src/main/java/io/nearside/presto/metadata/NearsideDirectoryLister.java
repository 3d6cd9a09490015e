package io.nearside.presto.metadata;

import static com.facebook.presto.hive.HiveErrorCode.HIVE_FILESYSTEM_ERROR;
import static com.facebook.presto.hive.HiveUtil.PRESTO_QUERY_ID;
import static com.facebook.presto.hive.metastore.MetastoreUtil.makePartName;
import static java.util.Collections.emptyMap;

import com.facebook.airlift.log.Logger;
import com.facebook.presto.hive.BlockLocation;
import com.facebook.presto.hive.CachingDirectoryLister;
import com.facebook.presto.hive.DirectoryLister;
import com.facebook.presto.hive.HiveClientConfig;
import com.facebook.presto.hive.HiveDirectoryContext;
import com.facebook.presto.hive.HiveFileInfo;
import com.facebook.presto.hive.NamenodeStats;
import com.facebook.presto.hive.filesystem.ExtendedFileSystem;
import com.facebook.presto.hive.metastore.Partition;
import com.facebook.presto.hive.metastore.Table;
import com.facebook.presto.spi.PrestoException;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import io.nearside.bridge.config.CacheMode;
import io.nearside.bridge.metadata.ListedFile;
import io.nearside.bridge.metadata.ListingRequest;
import io.nearside.bridge.metadata.MetadataCache;
import io.nearside.presto.catalog.CatalogCache;
import io.nearside.presto.metadata.TransactionRegistry.QueryState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.fs.Path;

/**
 * Caches the directory listings that the rules allow.
 *
 * <p>It replaces Presto's listing cache, whose stale modification times would make every other
 * cache serve old data. It extends {@link CachingDirectoryLister} only because Presto's
 * invalidation procedure casts to that class.
 */
public final class NearsideDirectoryLister extends CachingDirectoryLister {
  private static final Logger LOG = Logger.get(NearsideDirectoryLister.class);

  private final DirectoryLister delegate;
  private final CatalogCache catalog;
  private final MetadataCache metadataCache;
  private final TransactionRegistry transactions;

  public NearsideDirectoryLister(
      DirectoryLister delegate,
      HiveClientConfig config,
      CatalogCache catalog,
      TransactionRegistry transactions) {
    super(delegate, config);
    this.delegate = delegate;
    this.catalog = catalog;
    metadataCache = catalog.getConnectorCache().getMetadataCache();
    this.transactions = transactions;
    if (!config.getFileStatusCacheTables().isEmpty()) {
      LOG.warn(
          "hive.file-status-cache-tables has no effect on nearside_hive. To cache the listings of"
              + " those tables, set listing_staleness or sealed_after in nearside.rules-file");
    }
  }

  @Override
  public Iterator<HiveFileInfo> list(
      ExtendedFileSystem fileSystem,
      Table table,
      Path path,
      Optional<Partition> partition,
      NamenodeStats namenodeStats,
      HiveDirectoryContext context) {
    Supplier<Iterator<HiveFileInfo>> uncachedListing =
        () -> delegate.list(fileSystem, table, path, partition, namenodeStats, context);
    QueryState query =
        transactions
            .findQuery(context.getAdditionalProperties().getOrDefault(PRESTO_QUERY_ID, ""))
            .orElse(null);
    if (query == null
        || query.cacheMode == CacheMode.OFF
        || query.transaction.isModified(table.getSchemaTableName())) {
      return uncachedListing.get();
    }
    ListingRequest request =
        new ListingRequest(
            table.getDatabaseName(),
            table.getTableName(),
            partition
                .map(value -> makePartName(table.getPartitionColumns(), value.getValues()))
                .orElse(""),
            path.toString(),
            getListingKey(context),
            query.cacheMode != CacheMode.READ_ONLY);
    Optional<List<ListedFile>> files;
    try {
      files = metadataCache.listFiles(request, () -> toListedFiles(uncachedListing.get()));
    } catch (IOException e) {
      throw new PrestoException(HIVE_FILESYSTEM_ERROR, "Failed to list directory: " + path, e);
    }
    if (!files.isPresent()) {
      return uncachedListing.get();
    }
    query.transaction.getTracker().recordListing(path.toString());
    return files.get().stream().map(NearsideDirectoryLister::toHiveFileInfo).iterator();
  }

  @Override
  public void invalidateDirectoryListCache(Optional<String> directory) {
    if (directory.isPresent()) {
      metadataCache.invalidateDirectory(new Path(directory.get()).toString());
    } else {
      flushCache();
    }
  }

  @Override
  public void flushCache() {
    metadataCache.invalidateAll();
  }

  /** Returns a key that is equal for all requests to which storage returns the same listing. */
  private String getListingKey(HiveDirectoryContext context) {
    return context.getNestedDirectoryPolicy()
        + catalog.hashIdentity(context.getConnectorIdentity());
  }

  private static List<ListedFile> toListedFiles(Iterator<HiveFileInfo> files) {
    return Lists.newArrayList(Iterators.transform(files, NearsideDirectoryLister::toListedFile));
  }

  private static ListedFile toListedFile(HiveFileInfo file) {
    List<ListedFile.Block> blocks = new ArrayList<>();
    for (BlockLocation block : file.getBlockLocations()) {
      blocks.add(new ListedFile.Block(block.getOffset(), block.getLength(), block.getHosts()));
    }
    return new ListedFile(
        file.getPathString(), file.getLength(), file.getFileModifiedTime(), blocks);
  }

  private static HiveFileInfo toHiveFileInfo(ListedFile file) {
    List<BlockLocation> blocks = new ArrayList<>();
    for (ListedFile.Block block : file.getBlocks()) {
      blocks.add(new BlockLocation(block.getHosts(), block.getOffset(), block.getLength()));
    }
    return new HiveFileInfo(
        file.getPath(),
        false,
        blocks,
        file.getLength(),
        file.getModifiedMillis(),
        Optional.empty(),
        emptyMap());
  }
}
