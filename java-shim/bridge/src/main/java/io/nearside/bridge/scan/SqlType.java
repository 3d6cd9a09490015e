package io.nearside.bridge.scan;

import io.nearside.bridge.protocol.Protocol;
import java.util.List;

/** The type of an {@link Expression}. */
public final class SqlType {
  final Protocol.SqlType message;

  private SqlType(Protocol.SqlType.Builder message) {
    this.message = message.build();
  }

  /**
   * Describes a type whose values contain no other values.
   *
   * @param parameters the length, or the precision and the scale, if the type has them
   * @param leafCount the number of leaves that store a column of the type
   */
  public static SqlType ofScalar(String name, List<Integer> parameters, int leafCount) {
    return new SqlType(
        Protocol.SqlType.newBuilder()
            .setName(name)
            .addAllParameters(parameters)
            .setLeafCount(leafCount));
  }

  /** Describes an array, a map or a row. */
  public static SqlType ofNested(String name, List<SqlType> children) {
    Protocol.SqlType.Builder type = Protocol.SqlType.newBuilder().setName(name);
    children.forEach(child -> type.addChildren(child.message));
    return new SqlType(type);
  }
}
