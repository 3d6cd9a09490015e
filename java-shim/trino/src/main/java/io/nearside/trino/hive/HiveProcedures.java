package io.nearside.trino.hive;

import io.nearside.bridge.internals.ProcedureHandles;
import io.nearside.bridge.metadata.TableKey;
import io.nearside.trino.catalog.CatalogCache;
import io.trino.spi.procedure.Procedure;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Adds cache invalidation to the procedures of the Hive connector. */
record HiveProcedures(CatalogCache catalog) {
  private static final String FLUSH_PROCEDURE_NAME = "flush_metadata_cache";

  /**
   * Returns a procedure that saves the epochs after {@code procedure} has run. For {@code
   * flush_metadata_cache}, it also invalidates Nearside's listings and metastore objects.
   */
  Procedure wrapProcedure(Procedure procedure) {
    MethodHandle handle = procedure.getMethodHandle();
    if (procedure.getName().equals(FLUSH_PROCEDURE_NAME)) {
      // The procedure's parameters start with the session, the schema name and the table name.
      handle =
          MethodHandles.foldArguments(
              handle,
              1,
              ProcedureHandles.bindMethod(this, "flushMetadata", String.class, String.class));
    }
    return new Procedure(
        procedure.getSchema(),
        procedure.getName(),
        procedure.getArguments(),
        ProcedureHandles.addEpochSave(handle, catalog.getCache()),
        procedure.requiresNamedArguments());
  }

  void flushMetadata(@Nullable String schemaName, @Nullable String tableName) {
    if (schemaName == null || tableName == null) {
      catalog.getMetadataCache().invalidateAll();
    } else {
      catalog
          .getMetadataCache()
          .invalidateTable(
              new TableKey(
                  schemaName.toLowerCase(Locale.ENGLISH), tableName.toLowerCase(Locale.ENGLISH)));
    }
  }
}
