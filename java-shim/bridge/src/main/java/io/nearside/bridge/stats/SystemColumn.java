package io.nearside.bridge.stats;

/** A column of a system table. */
public final class SystemColumn {
  private final String name;
  private final ColumnType type;

  SystemColumn(String name, ColumnType type) {
    this.name = name;
    this.type = type;
  }

  public String getName() {
    return name;
  }

  public ColumnType getType() {
    return type;
  }

  @Override
  public String toString() {
    return name + " " + type;
  }
}
