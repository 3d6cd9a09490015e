package io.nearside.presto.metadata;

import com.facebook.presto.common.predicate.Domain;
import com.facebook.presto.common.type.Type;
import com.facebook.presto.hive.HiveTableHandle;
import com.facebook.presto.hive.HiveType;
import com.facebook.presto.hive.PartitionNameWithVersion;
import com.facebook.presto.hive.metastore.Column;
import com.facebook.presto.hive.metastore.Database;
import com.facebook.presto.hive.metastore.ExtendedHiveMetastore;
import com.facebook.presto.hive.metastore.HivePrivilegeInfo;
import com.facebook.presto.hive.metastore.MetastoreContext;
import com.facebook.presto.hive.metastore.MetastoreOperationResult;
import com.facebook.presto.hive.metastore.Partition;
import com.facebook.presto.hive.metastore.PartitionStatistics;
import com.facebook.presto.hive.metastore.PartitionWithStatistics;
import com.facebook.presto.hive.metastore.PrincipalPrivileges;
import com.facebook.presto.hive.metastore.Table;
import com.facebook.presto.spi.constraints.TableConstraint;
import com.facebook.presto.spi.security.PrestoPrincipal;
import com.facebook.presto.spi.security.RoleGrant;
import com.facebook.presto.spi.statistics.ColumnStatisticType;
import io.airlift.units.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Forwards every method, including the default methods, to another metastore. */
abstract class ForwardingExtendedHiveMetastore implements ExtendedHiveMetastore {
  private final ExtendedHiveMetastore delegate;

  ForwardingExtendedHiveMetastore(ExtendedHiveMetastore delegate) {
    this.delegate = delegate;
  }

  @Override
  public Optional<Database> getDatabase(MetastoreContext context, String databaseName) {
    return delegate.getDatabase(context, databaseName);
  }

  @Override
  public List<String> getAllDatabases(MetastoreContext context) {
    return delegate.getAllDatabases(context);
  }

  @Override
  public Optional<Table> getTable(MetastoreContext context, String databaseName, String tableName) {
    return delegate.getTable(context, databaseName, tableName);
  }

  @Override
  public Optional<Table> getTable(MetastoreContext context, HiveTableHandle hiveTableHandle) {
    return delegate.getTable(context, hiveTableHandle);
  }

  @Override
  public Set<ColumnStatisticType> getSupportedColumnStatistics(
      MetastoreContext context, Type type) {
    return delegate.getSupportedColumnStatistics(context, type);
  }

  @Override
  public PartitionStatistics getTableStatistics(
      MetastoreContext context, String databaseName, String tableName) {
    return delegate.getTableStatistics(context, databaseName, tableName);
  }

  @Override
  public Map<String, PartitionStatistics> getPartitionStatistics(
      MetastoreContext context, String databaseName, String tableName, Set<String> partitionNames) {
    return delegate.getPartitionStatistics(context, databaseName, tableName, partitionNames);
  }

  @Override
  public void updateTableStatistics(
      MetastoreContext context,
      String databaseName,
      String tableName,
      Function<PartitionStatistics, PartitionStatistics> update) {
    delegate.updateTableStatistics(context, databaseName, tableName, update);
  }

  @Override
  public void updatePartitionStatistics(
      MetastoreContext context,
      String databaseName,
      String tableName,
      String partitionName,
      Function<PartitionStatistics, PartitionStatistics> update) {
    delegate.updatePartitionStatistics(context, databaseName, tableName, partitionName, update);
  }

  @Override
  public Optional<List<String>> getAllTables(MetastoreContext context, String databaseName) {
    return delegate.getAllTables(context, databaseName);
  }

  @Override
  public Optional<List<String>> getAllViews(MetastoreContext context, String databaseName) {
    return delegate.getAllViews(context, databaseName);
  }

  @Override
  public void createDatabase(MetastoreContext context, Database database) {
    delegate.createDatabase(context, database);
  }

  @Override
  public void dropDatabase(MetastoreContext context, String databaseName) {
    delegate.dropDatabase(context, databaseName);
  }

  @Override
  public void renameDatabase(
      MetastoreContext context, String databaseName, String newDatabaseName) {
    delegate.renameDatabase(context, databaseName, newDatabaseName);
  }

  @Override
  public MetastoreOperationResult createTable(
      MetastoreContext context,
      Table table,
      PrincipalPrivileges principalPrivileges,
      List<TableConstraint<String>> constraints) {
    return delegate.createTable(context, table, principalPrivileges, constraints);
  }

  @Override
  public void dropTable(
      MetastoreContext context, String databaseName, String tableName, boolean deleteData) {
    delegate.dropTable(context, databaseName, tableName, deleteData);
  }

  @Override
  public void dropTableFromMetastore(
      MetastoreContext context, String databaseName, String tableName) {
    delegate.dropTableFromMetastore(context, databaseName, tableName);
  }

  @Override
  public MetastoreOperationResult replaceTable(
      MetastoreContext context,
      String databaseName,
      String tableName,
      Table newTable,
      PrincipalPrivileges principalPrivileges) {
    return delegate.replaceTable(context, databaseName, tableName, newTable, principalPrivileges);
  }

  @Override
  public MetastoreOperationResult renameTable(
      MetastoreContext context,
      String databaseName,
      String tableName,
      String newDatabaseName,
      String newTableName) {
    return delegate.renameTable(context, databaseName, tableName, newDatabaseName, newTableName);
  }

  @Override
  public MetastoreOperationResult addColumn(
      MetastoreContext context,
      String databaseName,
      String tableName,
      String columnName,
      HiveType columnType,
      String columnComment) {
    return delegate.addColumn(
        context, databaseName, tableName, columnName, columnType, columnComment);
  }

  @Override
  public MetastoreOperationResult renameColumn(
      MetastoreContext context,
      String databaseName,
      String tableName,
      String oldColumnName,
      String newColumnName) {
    return delegate.renameColumn(context, databaseName, tableName, oldColumnName, newColumnName);
  }

  @Override
  public MetastoreOperationResult dropColumn(
      MetastoreContext context, String databaseName, String tableName, String columnName) {
    return delegate.dropColumn(context, databaseName, tableName, columnName);
  }

  @Override
  public Optional<Partition> getPartition(
      MetastoreContext context,
      String databaseName,
      String tableName,
      List<String> partitionValues) {
    return delegate.getPartition(context, databaseName, tableName, partitionValues);
  }

  @Override
  public Optional<List<PartitionNameWithVersion>> getPartitionNames(
      MetastoreContext context, String databaseName, String tableName) {
    return delegate.getPartitionNames(context, databaseName, tableName);
  }

  @Override
  public List<PartitionNameWithVersion> getPartitionNamesByFilter(
      MetastoreContext context,
      String databaseName,
      String tableName,
      Map<Column, Domain> partitionPredicates) {
    return delegate.getPartitionNamesByFilter(
        context, databaseName, tableName, partitionPredicates);
  }

  @Override
  public List<PartitionNameWithVersion> getPartitionNamesWithVersionByFilter(
      MetastoreContext context,
      String databaseName,
      String tableName,
      Map<Column, Domain> partitionPredicates) {
    return delegate.getPartitionNamesWithVersionByFilter(
        context, databaseName, tableName, partitionPredicates);
  }

  @Override
  public Map<String, Optional<Partition>> getPartitionsByNames(
      MetastoreContext context,
      String databaseName,
      String tableName,
      List<PartitionNameWithVersion> partitionNamesWithVersion) {
    return delegate.getPartitionsByNames(
        context, databaseName, tableName, partitionNamesWithVersion);
  }

  @Override
  public MetastoreOperationResult addPartitions(
      MetastoreContext context,
      String databaseName,
      String tableName,
      List<PartitionWithStatistics> partitions) {
    return delegate.addPartitions(context, databaseName, tableName, partitions);
  }

  @Override
  public void dropPartition(
      MetastoreContext context,
      String databaseName,
      String tableName,
      List<String> parts,
      boolean deleteData) {
    delegate.dropPartition(context, databaseName, tableName, parts, deleteData);
  }

  @Override
  public MetastoreOperationResult alterPartition(
      MetastoreContext context,
      String databaseName,
      String tableName,
      PartitionWithStatistics partition) {
    return delegate.alterPartition(context, databaseName, tableName, partition);
  }

  @Override
  public void createRole(MetastoreContext context, String role, String grantor) {
    delegate.createRole(context, role, grantor);
  }

  @Override
  public void dropRole(MetastoreContext context, String role) {
    delegate.dropRole(context, role);
  }

  @Override
  public Set<String> listRoles(MetastoreContext context) {
    return delegate.listRoles(context);
  }

  @Override
  public void grantRoles(
      MetastoreContext context,
      Set<String> roles,
      Set<PrestoPrincipal> grantees,
      boolean withAdminOption,
      PrestoPrincipal grantor) {
    delegate.grantRoles(context, roles, grantees, withAdminOption, grantor);
  }

  @Override
  public void revokeRoles(
      MetastoreContext context,
      Set<String> roles,
      Set<PrestoPrincipal> grantees,
      boolean adminOptionFor,
      PrestoPrincipal grantor) {
    delegate.revokeRoles(context, roles, grantees, adminOptionFor, grantor);
  }

  @Override
  public Set<RoleGrant> listRoleGrants(MetastoreContext context, PrestoPrincipal principal) {
    return delegate.listRoleGrants(context, principal);
  }

  @Override
  public void grantTablePrivileges(
      MetastoreContext context,
      String databaseName,
      String tableName,
      PrestoPrincipal grantee,
      Set<HivePrivilegeInfo> privileges) {
    delegate.grantTablePrivileges(context, databaseName, tableName, grantee, privileges);
  }

  @Override
  public void revokeTablePrivileges(
      MetastoreContext context,
      String databaseName,
      String tableName,
      PrestoPrincipal grantee,
      Set<HivePrivilegeInfo> privileges) {
    delegate.revokeTablePrivileges(context, databaseName, tableName, grantee, privileges);
  }

  @Override
  public Set<HivePrivilegeInfo> listTablePrivileges(
      MetastoreContext context, String databaseName, String tableName, PrestoPrincipal principal) {
    return delegate.listTablePrivileges(context, databaseName, tableName, principal);
  }

  @Override
  public void setPartitionLeases(
      MetastoreContext context,
      String databaseName,
      String tableName,
      Map<String, String> partitionNameToLocation,
      Duration leaseDuration) {
    delegate.setPartitionLeases(
        context, databaseName, tableName, partitionNameToLocation, leaseDuration);
  }

  @Override
  public Optional<Long> lock(MetastoreContext context, String databaseName, String tableName) {
    return delegate.lock(context, databaseName, tableName);
  }

  @Override
  public void unlock(MetastoreContext context, long lockId) {
    delegate.unlock(context, lockId);
  }

  @Override
  public List<TableConstraint<String>> getTableConstraints(
      MetastoreContext context, String databaseName, String tableName) {
    return delegate.getTableConstraints(context, databaseName, tableName);
  }

  @Override
  public int getPartitionCommitBatchSize() {
    return delegate.getPartitionCommitBatchSize();
  }

  @Override
  public MetastoreOperationResult dropConstraint(
      MetastoreContext context, String databaseName, String tableName, String constraintName) {
    return delegate.dropConstraint(context, databaseName, tableName, constraintName);
  }

  @Override
  public MetastoreOperationResult addConstraint(
      MetastoreContext context,
      String databaseName,
      String tableName,
      TableConstraint<String> tableConstraint) {
    return delegate.addConstraint(context, databaseName, tableName, tableConstraint);
  }
}
