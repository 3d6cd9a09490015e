package io.nearside.presto.metadata;

import static com.facebook.presto.hive.metastore.MetastoreUtil.getMetastoreHeaders;
import static com.facebook.presto.hive.metastore.MetastoreUtil.isUserDefinedTypeEncodingEnabled;

import com.facebook.presto.hive.PartitionNameWithVersion;
import com.facebook.presto.hive.TransactionalMetadata;
import com.facebook.presto.hive.metastore.MetastoreContext;
import com.facebook.presto.hive.metastore.Partition;
import com.facebook.presto.hive.metastore.SemiTransactionalHiveMetastore;
import com.facebook.presto.hive.metastore.Table;
import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.SchemaTableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Reads the metastore through one transaction's cache. An object that the transaction has already
 * loaded costs no remote call.
 */
public final class TransactionMetastore {
  private final SemiTransactionalHiveMetastore metastore;
  private final MetastoreContext context;

  public TransactionMetastore(TransactionalMetadata metadata, ConnectorSession session) {
    metastore = metadata.getMetastore();
    context =
        new MetastoreContext(
            session.getIdentity(),
            session.getQueryId(),
            session.getClientInfo(),
            session.getSource(),
            getMetastoreHeaders(session),
            isUserDefinedTypeEncodingEnabled(session),
            metastore.getColumnConverterProvider(),
            session.getWarningCollector(),
            session.getRuntimeStats());
  }

  public Optional<Table> getTable(SchemaTableName table) {
    return metastore.getTable(context, table.getSchemaName(), table.getTableName());
  }

  public Map<String, Optional<Partition>> getPartitionsByNames(
      SchemaTableName table, List<PartitionNameWithVersion> partitionNames) {
    return metastore.getPartitionsByNames(
        context, table.getSchemaName(), table.getTableName(), partitionNames);
  }
}
