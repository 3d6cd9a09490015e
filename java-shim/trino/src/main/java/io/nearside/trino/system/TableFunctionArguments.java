package io.nearside.trino.system;

import static java.util.Objects.requireNonNull;

import io.airlift.slice.Slice;
import io.trino.spi.function.table.Argument;
import io.trino.spi.function.table.ArgumentSpecification;
import io.trino.spi.function.table.ScalarArgument;
import io.trino.spi.function.table.ScalarArgumentSpecification;
import io.trino.spi.type.Type;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Declares and reads the scalar arguments of table functions. */
final class TableFunctionArguments {
  private TableFunctionArguments() {}

  static ArgumentSpecification createRequiredArgument(String name, Type type) {
    return ScalarArgumentSpecification.builder().name(name).type(type).build();
  }

  static ArgumentSpecification createOptionalArgument(
      String name, Type type, @Nullable Object defaultValue) {
    return ScalarArgumentSpecification.builder()
        .name(name)
        .type(type)
        .defaultValue(defaultValue)
        .build();
  }

  static @Nullable Object getValue(Map<String, Argument> arguments, String name) {
    return ((ScalarArgument) requireNonNull(arguments.get(name))).getValue();
  }

  static @Nullable String getString(Map<String, Argument> arguments, String name) {
    return getValue(arguments, name) instanceof Slice slice ? slice.toStringUtf8() : null;
  }
}
