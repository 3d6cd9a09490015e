package io.nearside.trino.scan.layout;

import io.nearside.bridge.scan.RowGroupLayout;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Locates a scan's column in a file's schema, by the same rule as the connector's file reader.
 *
 * @param path the fields from the top level down, or an empty list for a column that no file stores
 */
public record FileColumn(List<Field> path) {
  /** Selects one of the fields of a struct. */
  public sealed interface Field {}

  public record ByIndex(int index) implements Field {}

  /** Selects a field by name, ignoring case. */
  public record ByName(String name) implements Field {}

  /**
   * Selects a field by id. A field without an id matches if its name is in {@code fallbackNames}.
   */
  public record ById(int id, Set<String> fallbackNames) implements Field {}

  /** The schema of one row group or stripe, as a tree of nodes of type {@code N}. */
  interface SchemaTree<N> {
    List<N> getChildren(N node);

    String getName(N node);

    OptionalInt getId(N node);

    /** Returns the combined layout of {@code node} and all of its descendants. */
    RowGroupLayout.Column getColumnLayout(N node) throws IOException;
  }

  <N> RowGroupLayout.Column getColumnLayout(SchemaTree<N> tree, N root) throws IOException {
    N node = root;
    for (int depth = 0; depth < path.size(); depth++) {
      Optional<N> child = findChild(tree, node, path.get(depth));
      if (child.isEmpty()) {
        // The reader returns nulls for a missing top-level column. It resolves a nested field by
        // its own rules, as in a union, so it may read any part of the parent.
        return depth == 0
            ? RowGroupLayout.Column.EMPTY
            : tree.getColumnLayout(node).toUnknownPart();
      }
      node = child.get();
    }
    return path.isEmpty() ? RowGroupLayout.Column.EMPTY : tree.getColumnLayout(node);
  }

  private static <N> Optional<N> findChild(SchemaTree<N> tree, N parent, Field field) {
    List<N> children = tree.getChildren(parent);
    return switch (field) {
      case ByIndex(int index) -> children.stream().skip(index).findFirst();
      case ByName(String name) ->
          children.stream().filter(child -> tree.getName(child).equalsIgnoreCase(name)).findFirst();
      case ById(int id, Set<String> names) ->
          children.stream()
              .filter(child ->
                  tree.getId(child).isPresent()
                      ? tree.getId(child).getAsInt() == id
                      : names.stream().anyMatch(tree.getName(child)::equalsIgnoreCase))
              .findFirst();
    };
  }
}
