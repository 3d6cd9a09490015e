package io.nearside.bridge.scan;

import java.util.EnumMap;
import java.util.Map;

/** Maps enums of the protocol to public enums without depending on the order of either. */
final class EnumMappings {
  private EnumMappings() {}

  /**
   * Maps the constant of {@code protocolType} named {@code prefix + name} to each public constant.
   */
  static <P extends Enum<P>, E extends Enum<E>> Map<P, E> mapByName(
      Class<P> protocolType, String prefix, Class<E> publicType) {
    Map<P, E> mapping = new EnumMap<>(protocolType);
    for (E constant : publicType.getEnumConstants()) {
      mapping.put(Enum.valueOf(protocolType, prefix + constant.name()), constant);
    }
    return mapping;
  }
}
