package io.nearside.tests.trino;

import static io.trino.memory.context.AggregatedMemoryContext.newSimpleAggregatedMemoryContext;
import static java.util.stream.Collectors.joining;

import io.trino.filesystem.local.LocalInputFile;
import io.trino.orc.FileOrcDataSource;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcReader;
import io.trino.orc.OrcReaderOptions;
import io.trino.orc.metadata.ColumnMetadata;
import io.trino.orc.metadata.OrcColumnId;
import io.trino.orc.metadata.OrcType;
import io.trino.parquet.ParquetDataSource;
import io.trino.parquet.reader.MetadataReader;
import io.trino.plugin.base.metrics.FileFormatDataSourceStats;
import io.trino.plugin.hive.parquet.MemoryParquetDataSource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.ListLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;

/** Derives the column list of {@code CREATE TABLE} from a data file's own schema. */
final class FileColumns {
  // Used if a file's schema is empty or unreadable. Both connectors must still behave the same.
  private static final String PLACEHOLDER_COLUMN = "anything bigint";

  private FileColumns() {}

  static String readOrcColumns(Path file) throws IOException {
    OrcReaderOptions options = new OrcReaderOptions();
    try (OrcDataSource source = new FileOrcDataSource(file.toFile(), options)) {
      ColumnMetadata<OrcType> types =
          OrcReader.createOrcReader(source, options).orElseThrow().getFooter().getTypes();
      OrcType root = types.get(OrcColumnId.ROOT_COLUMN);
      return root.getFieldCount() == 0 ? PLACEHOLDER_COLUMN : formatOrcFields(types, root);
    }
  }

  static String readParquetColumns(Path file) throws IOException {
    GroupType schema;
    try (ParquetDataSource source =
        new MemoryParquetDataSource(
            new LocalInputFile(file.toFile()),
            newSimpleAggregatedMemoryContext(),
            new FileFormatDataSourceStats())) {
      schema = MetadataReader.readFooter(source, Optional.empty()).getFileMetaData().getSchema();
    } catch (RuntimeException _) {
      // Trino cannot parse this footer.
      return PLACEHOLDER_COLUMN;
    }
    return formatParquetFields(schema);
  }

  private static String formatOrcFields(ColumnMetadata<OrcType> types, OrcType struct) {
    return IntStream.range(0, struct.getFieldCount())
        .mapToObj(
            index -> formatField(struct.getFieldName(index), formatOrcChild(types, struct, index)))
        .collect(joining(", "));
  }

  private static String formatOrcChild(ColumnMetadata<OrcType> types, OrcType parent, int index) {
    OrcType type = types.get(parent.getFieldTypeIndex(index));
    return switch (type.getOrcTypeKind()) {
      case BOOLEAN -> "boolean";
      case BYTE -> "tinyint";
      case SHORT -> "smallint";
      case INT -> "integer";
      case LONG -> "bigint";
      case FLOAT -> "real";
      case DOUBLE -> "double";
      // Hive 0.11 wrote neither precision nor scale.
      case DECIMAL ->
          formatDecimal(
              type.getPrecision().filter(digits -> digits > 0).orElse(38),
              type.getScale().orElse(10));
      case STRING, VARCHAR, CHAR -> "varchar";
      case BINARY -> "varbinary";
      case DATE -> "date";
      case TIMESTAMP, TIMESTAMP_INSTANT -> "timestamp(3)";
      case LIST -> formatArray(formatOrcChild(types, type, 0));
      case MAP -> formatMap(formatOrcChild(types, type, 0), formatOrcChild(types, type, 1));
      case STRUCT -> formatRow(formatOrcFields(types, type));
      case UNION -> throw new UnsupportedOperationException("Trino cannot declare a union");
    };
  }

  private static String formatParquetFields(GroupType group) {
    return group.getFields().stream()
        .map(child -> formatField(child.getName(), formatParquetField(child)))
        .collect(joining(", "));
  }

  private static String formatParquetField(Type type) {
    return type.isRepetition(Type.Repetition.REPEATED)
        ? formatArray(formatParquetValue(type))
        : formatParquetValue(type);
  }

  private static String formatParquetValue(Type type) {
    return switch (type.getLogicalTypeAnnotation()) {
      case StringLogicalTypeAnnotation _ -> "varchar";
      case DateLogicalTypeAnnotation _ -> "date";
      case TimestampLogicalTypeAnnotation _ -> "timestamp(3)";
      case DecimalLogicalTypeAnnotation number ->
          formatDecimal(number.getPrecision(), number.getScale());
      case ListLogicalTypeAnnotation _, MapLogicalTypeAnnotation _ ->
          formatParquetCollection(type.asGroupType());
      case null, default ->
          type.isPrimitive()
              ? formatParquetPrimitive(type.asPrimitiveType())
              : formatRow(formatParquetFields(type.asGroupType()));
    };
  }

  private static String formatParquetCollection(GroupType collection) {
    Type repeated = collection.getType(0);
    if (repeated.isPrimitive()) {
      return formatParquetField(repeated);
    }
    List<String> parts =
        repeated.asGroupType().getFields().stream().map(FileColumns::formatParquetField).toList();
    // A map with no values is a list of its keys.
    if (parts.size() == 1) {
      return formatArray(parts.getFirst());
    }
    return collection.getLogicalTypeAnnotation() instanceof MapLogicalTypeAnnotation
        ? formatMap(parts.get(0), parts.get(1))
        : formatParquetField(repeated);
  }

  private static String formatParquetPrimitive(PrimitiveType type) {
    return switch (type.getPrimitiveTypeName()) {
      case BOOLEAN -> "boolean";
      case INT32 -> "integer";
      case INT64 -> "bigint";
      case INT96 -> "timestamp(3)";
      case FLOAT -> "real";
      case DOUBLE -> "double";
      case BINARY, FIXED_LEN_BYTE_ARRAY -> "varbinary";
    };
  }

  private static String formatField(String name, String type) {
    return "\"%s\" %s".formatted(name.toLowerCase(Locale.ROOT), type);
  }

  private static String formatDecimal(int precision, int scale) {
    return "decimal(%d, %d)".formatted(precision, scale);
  }

  private static String formatArray(String element) {
    return "array(" + element + ")";
  }

  private static String formatMap(String key, String value) {
    return "map(" + key + ", " + value + ")";
  }

  private static String formatRow(String fields) {
    return "row(" + fields + ")";
  }
}
