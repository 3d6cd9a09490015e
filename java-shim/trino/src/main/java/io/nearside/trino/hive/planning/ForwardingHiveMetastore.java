package io.nearside.trino.hive.planning;

import io.trino.metastore.AcidOperation;
import io.trino.metastore.AcidTransactionOwner;
import io.trino.metastore.Database;
import io.trino.metastore.HiveColumnStatistics;
import io.trino.metastore.HiveMetastore;
import io.trino.metastore.HivePartition;
import io.trino.metastore.HivePrincipal;
import io.trino.metastore.HivePrivilegeInfo;
import io.trino.metastore.HivePrivilegeInfo.HivePrivilege;
import io.trino.metastore.HiveType;
import io.trino.metastore.Partition;
import io.trino.metastore.PartitionStatistics;
import io.trino.metastore.PartitionWithStatistics;
import io.trino.metastore.PrincipalPrivileges;
import io.trino.metastore.StatisticsUpdateMode;
import io.trino.metastore.Table;
import io.trino.metastore.TableInfo;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.function.LanguageFunction;
import io.trino.spi.metrics.Metrics;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.security.RoleGrant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Forwards every method of {@link HiveMetastore}, including its default methods. Each method other
 * than a plain lookup obtains its target from {@link #getDelegateForWrite}.
 */
abstract class ForwardingHiveMetastore implements HiveMetastore {
  private final HiveMetastore delegate;

  ForwardingHiveMetastore(HiveMetastore delegate) {
    this.delegate = delegate;
  }

  /**
   * Returns the delegate for a call that modifies the metastore, or that is part of a modification.
   */
  protected HiveMetastore getDelegateForWrite() {
    return delegate;
  }

  @Override
  public List<String> getAllDatabases() {
    return delegate.getAllDatabases();
  }

  @Override
  public Collection<LanguageFunction> getAllFunctions(String databaseName) {
    return delegate.getAllFunctions(databaseName);
  }

  @Override
  public Optional<String> getConfigValue(String name) {
    return delegate.getConfigValue(name);
  }

  @Override
  public Optional<Database> getDatabase(String databaseName) {
    return delegate.getDatabase(databaseName);
  }

  @Override
  public Collection<LanguageFunction> getFunctions(String databaseName, String functionName) {
    return delegate.getFunctions(databaseName, functionName);
  }

  @Override
  public Metrics getMetrics() {
    return delegate.getMetrics();
  }

  @Override
  public Optional<Partition> getPartition(Table table, List<String> partitionValues) {
    return delegate.getPartition(table, partitionValues);
  }

  @Override
  public Map<String, Map<String, HiveColumnStatistics>> getPartitionColumnStatistics(
      String databaseName, String tableName, Set<String> partitionNames, Set<String> columnNames) {
    return delegate.getPartitionColumnStatistics(
        databaseName, tableName, partitionNames, columnNames);
  }

  @Override
  public Optional<List<String>> getPartitionNamesByFilter(
      String databaseName,
      String tableName,
      List<String> columnNames,
      TupleDomain<String> partitionKeysFilter) {
    return delegate.getPartitionNamesByFilter(
        databaseName, tableName, columnNames, partitionKeysFilter);
  }

  @Override
  public Map<String, Optional<Partition>> getPartitionsByNames(
      Table table, List<String> partitionNames) {
    return delegate.getPartitionsByNames(table, partitionNames);
  }

  @Override
  public Optional<Table> getTable(String databaseName, String tableName) {
    return delegate.getTable(databaseName, tableName);
  }

  @Override
  public Map<String, HiveColumnStatistics> getTableColumnStatistics(
      String databaseName, String tableName, Set<String> columnNames) {
    return delegate.getTableColumnStatistics(databaseName, tableName, columnNames);
  }

  @Override
  public List<String> getTableNamesWithParameters(
      String databaseName, String parameterKey, Set<String> parameterValues) {
    return delegate.getTableNamesWithParameters(databaseName, parameterKey, parameterValues);
  }

  @Override
  public List<TableInfo> getTables(String databaseName) {
    return delegate.getTables(databaseName);
  }

  @Override
  public String getValidWriteIds(List<SchemaTableName> tables, long currentTransactionId) {
    return delegate.getValidWriteIds(tables, currentTransactionId);
  }

  @Override
  public Set<RoleGrant> listRoleGrants(HivePrincipal principal) {
    return delegate.listRoleGrants(principal);
  }

  @Override
  public Set<String> listRoles() {
    return delegate.listRoles();
  }

  @Override
  public Set<HivePrivilegeInfo> listTablePrivileges(
      String databaseName,
      String tableName,
      Optional<String> tableOwner,
      Optional<HivePrincipal> principal) {
    return delegate.listTablePrivileges(databaseName, tableName, tableOwner, principal);
  }

  @Override
  public boolean useSparkTableStatistics() {
    return delegate.useSparkTableStatistics();
  }

  @Override
  public void abortTransaction(long transactionId) {
    getDelegateForWrite().abortTransaction(transactionId);
  }

  @Override
  public void acquireSharedReadLock(
      AcidTransactionOwner transactionOwner,
      String queryId,
      long transactionId,
      List<SchemaTableName> fullTables,
      List<HivePartition> partitions) {
    getDelegateForWrite()
        .acquireSharedReadLock(transactionOwner, queryId, transactionId, fullTables, partitions);
  }

  @Override
  public void acquireTableWriteLock(
      AcidTransactionOwner transactionOwner,
      String queryId,
      long transactionId,
      String dbName,
      String tableName,
      AcidOperation operation,
      boolean isDynamicPartitionWrite) {
    getDelegateForWrite()
        .acquireTableWriteLock(
            transactionOwner,
            queryId,
            transactionId,
            dbName,
            tableName,
            operation,
            isDynamicPartitionWrite);
  }

  @Override
  public void addColumn(
      String databaseName,
      String tableName,
      String columnName,
      HiveType columnType,
      String columnComment) {
    getDelegateForWrite().addColumn(databaseName, tableName, columnName, columnType, columnComment);
  }

  @Override
  public void addDynamicPartitions(
      String dbName,
      String tableName,
      List<String> partitionNames,
      long transactionId,
      long writeId,
      AcidOperation operation) {
    getDelegateForWrite()
        .addDynamicPartitions(dbName, tableName, partitionNames, transactionId, writeId, operation);
  }

  @Override
  public void addPartitions(
      String databaseName, String tableName, List<PartitionWithStatistics> partitions) {
    getDelegateForWrite().addPartitions(databaseName, tableName, partitions);
  }

  @Override
  public long allocateWriteId(String dbName, String tableName, long transactionId) {
    return getDelegateForWrite().allocateWriteId(dbName, tableName, transactionId);
  }

  @Override
  public void alterPartition(
      String databaseName, String tableName, PartitionWithStatistics partition) {
    getDelegateForWrite().alterPartition(databaseName, tableName, partition);
  }

  @Override
  public void alterTransactionalTable(
      Table table, long transactionId, long writeId, PrincipalPrivileges principalPrivileges) {
    getDelegateForWrite()
        .alterTransactionalTable(table, transactionId, writeId, principalPrivileges);
  }

  @Override
  public void checkSupportsTransactions() {
    getDelegateForWrite().checkSupportsTransactions();
  }

  @Override
  public void commentColumn(
      String databaseName, String tableName, String columnName, Optional<String> comment) {
    getDelegateForWrite().commentColumn(databaseName, tableName, columnName, comment);
  }

  @Override
  public void commentTable(String databaseName, String tableName, Optional<String> comment) {
    getDelegateForWrite().commentTable(databaseName, tableName, comment);
  }

  @Override
  public void commitTransaction(long transactionId) {
    getDelegateForWrite().commitTransaction(transactionId);
  }

  @Override
  public void createDatabase(Database database) {
    getDelegateForWrite().createDatabase(database);
  }

  @Override
  public void createFunction(String databaseName, String functionName, LanguageFunction function) {
    getDelegateForWrite().createFunction(databaseName, functionName, function);
  }

  @Override
  public void createRole(String role, String grantor) {
    getDelegateForWrite().createRole(role, grantor);
  }

  @Override
  public void createTable(Table table, PrincipalPrivileges principalPrivileges) {
    getDelegateForWrite().createTable(table, principalPrivileges);
  }

  @Override
  public void dropColumn(String databaseName, String tableName, String columnName) {
    getDelegateForWrite().dropColumn(databaseName, tableName, columnName);
  }

  @Override
  public void dropDatabase(String databaseName, boolean deleteData) {
    getDelegateForWrite().dropDatabase(databaseName, deleteData);
  }

  @Override
  public void dropFunction(String databaseName, String functionName, String signatureToken) {
    getDelegateForWrite().dropFunction(databaseName, functionName, signatureToken);
  }

  @Override
  public void dropPartition(
      String databaseName, String tableName, List<String> parts, boolean deleteData) {
    getDelegateForWrite().dropPartition(databaseName, tableName, parts, deleteData);
  }

  @Override
  public void dropRole(String role) {
    getDelegateForWrite().dropRole(role);
  }

  @Override
  public void dropTable(String databaseName, String tableName, boolean deleteData) {
    getDelegateForWrite().dropTable(databaseName, tableName, deleteData);
  }

  @Override
  public boolean functionExists(String databaseName, String functionName, String signatureToken) {
    return getDelegateForWrite().functionExists(databaseName, functionName, signatureToken);
  }

  @Override
  public void grantRoles(
      Set<String> roles, Set<HivePrincipal> grantees, boolean adminOption, HivePrincipal grantor) {
    getDelegateForWrite().grantRoles(roles, grantees, adminOption, grantor);
  }

  @Override
  public void grantTablePrivileges(
      String databaseName,
      String tableName,
      String tableOwner,
      HivePrincipal grantee,
      HivePrincipal grantor,
      Set<HivePrivilege> privileges,
      boolean grantOption) {
    getDelegateForWrite()
        .grantTablePrivileges(
            databaseName, tableName, tableOwner, grantee, grantor, privileges, grantOption);
  }

  @Override
  public long openTransaction(AcidTransactionOwner transactionOwner) {
    return getDelegateForWrite().openTransaction(transactionOwner);
  }

  @Override
  public void renameColumn(
      String databaseName, String tableName, String oldColumnName, String newColumnName) {
    getDelegateForWrite().renameColumn(databaseName, tableName, oldColumnName, newColumnName);
  }

  @Override
  public void renameDatabase(String databaseName, String newDatabaseName) {
    getDelegateForWrite().renameDatabase(databaseName, newDatabaseName);
  }

  @Override
  public void renameTable(
      String databaseName, String tableName, String newDatabaseName, String newTableName) {
    getDelegateForWrite().renameTable(databaseName, tableName, newDatabaseName, newTableName);
  }

  @Override
  public void replaceFunction(String databaseName, String functionName, LanguageFunction function) {
    getDelegateForWrite().replaceFunction(databaseName, functionName, function);
  }

  @Override
  public void replaceTable(
      String databaseName,
      String tableName,
      Table newTable,
      PrincipalPrivileges principalPrivileges,
      Map<String, String> environmentContext) {
    getDelegateForWrite()
        .replaceTable(databaseName, tableName, newTable, principalPrivileges, environmentContext);
  }

  @Override
  public void revokeRoles(
      Set<String> roles, Set<HivePrincipal> grantees, boolean adminOption, HivePrincipal grantor) {
    getDelegateForWrite().revokeRoles(roles, grantees, adminOption, grantor);
  }

  @Override
  public void revokeTablePrivileges(
      String databaseName,
      String tableName,
      String tableOwner,
      HivePrincipal grantee,
      HivePrincipal grantor,
      Set<HivePrivilege> privileges,
      boolean grantOption) {
    getDelegateForWrite()
        .revokeTablePrivileges(
            databaseName, tableName, tableOwner, grantee, grantor, privileges, grantOption);
  }

  @Override
  public void sendTransactionHeartbeat(long transactionId) {
    getDelegateForWrite().sendTransactionHeartbeat(transactionId);
  }

  @Override
  public void setDatabaseOwner(String databaseName, HivePrincipal principal) {
    getDelegateForWrite().setDatabaseOwner(databaseName, principal);
  }

  @Override
  public void setTableOwner(String databaseName, String tableName, HivePrincipal principal) {
    getDelegateForWrite().setTableOwner(databaseName, tableName, principal);
  }

  @Override
  public void updatePartitionStatistics(
      Table table, StatisticsUpdateMode mode, Map<String, PartitionStatistics> partitionUpdates) {
    getDelegateForWrite().updatePartitionStatistics(table, mode, partitionUpdates);
  }

  @Override
  public void updateTableStatistics(
      String databaseName,
      String tableName,
      OptionalLong acidWriteId,
      StatisticsUpdateMode mode,
      PartitionStatistics statisticsUpdate) {
    getDelegateForWrite()
        .updateTableStatistics(databaseName, tableName, acidWriteId, mode, statisticsUpdate);
  }

  @Override
  public void updateTableWriteId(
      String dbName,
      String tableName,
      long transactionId,
      long writeId,
      OptionalLong rowCountChange) {
    getDelegateForWrite()
        .updateTableWriteId(dbName, tableName, transactionId, writeId, rowCountChange);
  }
}
