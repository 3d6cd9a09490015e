package io.nearside.trino.iceberg;

import com.fasterxml.jackson.databind.JsonNode;
import io.trino.plugin.iceberg.IcebergSplit;
import io.trino.plugin.iceberg.IcebergTableHandle;
import io.trino.plugin.iceberg.PartitionData;
import io.trino.spi.type.TypeManager;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/** Decodes the partition values of one table's splits. This class is not thread-safe. */
final class IcebergPartitions {
  private final IcebergTableHandle table;
  private final TypeManager typeManager;
  private final Schema schema;
  private final Map<Integer, PartitionSpec> specsById = new HashMap<>();
  private @Nullable Set<Integer> identitySourceIds;

  IcebergPartitions(IcebergTableHandle table, TypeManager typeManager) {
    this.table = table;
    this.typeManager = typeManager;
    schema = SchemaParser.fromJson(table.getTableSchemaJson());
  }

  Schema getSchema() {
    return schema;
  }

  PartitionSpec getSpec(int specId) {
    return specsById.computeIfAbsent(
        specId,
        _ -> PartitionSpecParser.fromJson(schema, table.getPartitionSpecJsons().get(specId)));
  }

  /**
   * Returns whether any partition spec of the table has an identity field whose source is {@code
   * fieldId}.
   */
  boolean isIdentitySource(int fieldId) {
    // Parse the specs without binding them, because an old spec may refer to a dropped column.
    if (identitySourceIds == null) {
      identitySourceIds = new HashSet<>();
      for (String json : table.getPartitionSpecJsons().values()) {
        for (JsonNode field : JsonUtil.parse(json, node -> node.path("fields"))) {
          if (field.path("transform").asText().equals("identity")) {
            identitySourceIds.add(field.path("source-id").asInt());
          }
        }
      }
    }
    return identitySourceIds.contains(fieldId);
  }

  PartitionData getPartitionValues(IcebergSplit split) {
    Type[] fieldTypes =
        getSpec(split.specId()).fields().stream()
            .map(field -> field.transform().getResultType(schema.findType(field.sourceId())))
            .toArray(Type[]::new);
    return PartitionData.fromBlocks(split.partitionValues(), fieldTypes, typeManager);
  }

  String getPartitionName(IcebergSplit split) {
    return getSpec(split.specId()).partitionToPath(getPartitionValues(split));
  }
}
