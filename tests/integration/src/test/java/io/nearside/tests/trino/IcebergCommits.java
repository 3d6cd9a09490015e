package io.nearside.tests.trino;

import io.nearside.tests.fixtures.Session;
import io.nearside.tests.fixtures.TestStorage;
import io.trino.filesystem.local.LocalFileSystem;
import io.trino.plugin.iceberg.fileio.ForwardingFileIo;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/** Uses the Iceberg library for commits that Trino cannot make. */
final class IcebergCommits {
  private IcebergCommits() {}

  /** Applies {@code change}, which must commit once, to the table at {@code local:///<table>}. */
  static void commit(TestStorage storage, Session session, String table, Consumer<Table> change) {
    String currentMetadataLocation =
        (String)
            session
                .execute(
                    "SELECT max_by(file, timestamp) FROM \"%s$metadata_log_entries\""
                        .formatted(table))
                .getOnlyValue();
    FileIO io = new ForwardingFileIo(new LocalFileSystem(storage.getLocalRoot()), true);
    String newMetadataFileName = "99999-" + UUID.randomUUID() + ".metadata.json";
    TableOperations operations =
        new StaticTableOperations(currentMetadataLocation, io) {
          @Override
          public void commit(TableMetadata base, TableMetadata metadata) {
            TableMetadataParser.write(
                metadata, io.newOutputFile(metadataFileLocation(newMetadataFileName)));
          }

          @Override
          public LocationProvider locationProvider() {
            return LocationProviders.locationsFor(current().location(), Map.of());
          }

          @Override
          public String metadataFileLocation(String name) {
            return "local:///%s/metadata/%s".formatted(table, name);
          }
        };
    change.accept(new BaseTable(operations, table));
    session.execute("CALL system.unregister_table(CURRENT_SCHEMA, '%s')".formatted(table));
    session.execute(
        "CALL system.register_table(CURRENT_SCHEMA, '%1$s', 'local:///%1$s', '%2$s')"
            .formatted(table, newMetadataFileName));
  }
}
