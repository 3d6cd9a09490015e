package io.nearside.presto.system;

import static com.facebook.presto.spi.security.AccessDeniedException.denySelectTable;
import static io.nearside.presto.catalog.CatalogProperties.CACHE_TABLES_USERS;
import static io.nearside.presto.system.CacheSystemTable.CACHE_TABLES;

import com.facebook.presto.common.Subfield;
import com.facebook.presto.plugin.base.security.ForwardingConnectorAccessControl;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.connector.ConnectorAccessControl;
import com.facebook.presto.spi.connector.ConnectorTransactionHandle;
import com.facebook.presto.spi.security.AccessControlContext;
import com.facebook.presto.spi.security.ConnectorIdentity;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Restricts {@code system.cache_tables} to the users in {@code nearside.cache-tables-users}.
 *
 * <p>A system access control can hide tables, but Presto gives a connector no way to query it, so
 * the rows of {@code cache_tables} cannot be filtered. Presto runs these checks on the coordinator.
 */
public final class CacheTablesAccessControl extends ForwardingConnectorAccessControl {
  /** Presto reads the system access control from this fixed path, once at start-up. */
  private static final String SYSTEM_ACCESS_CONTROL_FILE = "etc/access-control.properties";

  private final ConnectorAccessControl delegate;
  private final Optional<Pattern> allowedUsers;

  CacheTablesAccessControl(ConnectorAccessControl delegate, Optional<Pattern> allowedUsers) {
    this.delegate = delegate;
    this.allowedUsers = allowedUsers;
  }

  /**
   * Wraps {@code delegate} if the server has a system access control.
   *
   * @param allowedUsers matches the users who may see the names of all tables
   */
  public static ConnectorAccessControl wrapIfRequired(
      ConnectorAccessControl delegate, Optional<Pattern> allowedUsers) {
    return Files.exists(Paths.get(SYSTEM_ACCESS_CONTROL_FILE))
        ? new CacheTablesAccessControl(delegate, allowedUsers)
        : delegate;
  }

  @Override
  protected ConnectorAccessControl delegate() {
    return delegate;
  }

  @Override
  public void checkCanSelectFromColumns(
      ConnectorTransactionHandle transaction,
      ConnectorIdentity identity,
      AccessControlContext context,
      SchemaTableName table,
      Set<Subfield> columns) {
    checkCacheTablesAccess(identity, table);
    super.checkCanSelectFromColumns(transaction, identity, context, table, columns);
  }

  /** Presto makes this check for the owner of a view that another user queries. */
  @Override
  public void checkCanCreateViewWithSelectFromColumns(
      ConnectorTransactionHandle transaction,
      ConnectorIdentity identity,
      AccessControlContext context,
      SchemaTableName table,
      Set<String> columns) {
    checkCacheTablesAccess(identity, table);
    super.checkCanCreateViewWithSelectFromColumns(transaction, identity, context, table, columns);
  }

  private void checkCacheTablesAccess(ConnectorIdentity identity, SchemaTableName table) {
    if (table.equals(CACHE_TABLES)
        && !allowedUsers.map(users -> users.matcher(identity.getUser()).matches()).orElse(false)) {
      denySelectTable(
          CACHE_TABLES.toString(),
          String.format(
              "user %s does not match %s, and this table can reveal table names that the system"
                  + " access control hides",
              identity.getUser(), CACHE_TABLES_USERS));
    }
  }
}
