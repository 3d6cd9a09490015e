package io.nearside.trino.internals;

import static com.google.common.base.Throwables.throwIfUnchecked;
import static java.util.Objects.requireNonNullElse;

import io.nearside.trino.internals.InternalMember.InternalMethod;
import io.trino.plugin.iceberg.IcebergMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.SchemaTableName;
import java.lang.reflect.Method;
import java.util.List;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.TableMetadata;

/**
 * Accesses internals of the Iceberg connector. Only Iceberg's plugin directory can load this class.
 */
public final class IcebergInternals {
  private static final InternalMethod GET_ICEBERG_TABLE =
      new InternalMethod(
          IcebergMetadata.class.getName(),
          "getIcebergTable",
          List.of(ConnectorSession.class, SchemaTableName.class));

  static final List<InternalMember> MEMBERS = List.of(GET_ICEBERG_TABLE);

  private final Method getIcebergTable;

  public IcebergInternals() {
    try {
      getIcebergTable = GET_ICEBERG_TABLE.resolveMethod(IcebergMetadata.class);
    } catch (NoSuchMethodException e) {
      throw new LinkageError(
          "Cannot find %s in class %s"
              .formatted(GET_ICEBERG_TABLE.getDescription(), GET_ICEBERG_TABLE.className()),
          e);
    }
  }

  /**
   * Returns the metadata of a table that the transaction of {@code metadata} has already loaded. No
   * public method returns the table's UUID and properties.
   */
  public TableMetadata getTableMetadata(
      IcebergMetadata metadata, ConnectorSession session, SchemaTableName tableName) {
    try {
      return ((HasTableOperations) getIcebergTable.invoke(metadata, session, tableName))
          .operations()
          .current();
    } catch (ReflectiveOperationException e) {
      throwIfUnchecked(requireNonNullElse(e.getCause(), e));
      throw new IllegalStateException("Cannot load the Iceberg table " + tableName, e);
    }
  }
}
