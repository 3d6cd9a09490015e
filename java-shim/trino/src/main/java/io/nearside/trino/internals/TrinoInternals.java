package io.nearside.trino.internals;

import com.google.inject.Injector;
import com.google.inject.Key;
import com.google.inject.spi.Dependency;
import com.google.inject.spi.InjectionPoint;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorContext;
import java.lang.reflect.Constructor;
import java.util.List;
import java.util.Map;

/**
 * Verifies, when a catalog starts, the internal members of Trino that this package accesses. A
 * missing member then fails the catalog with a clear error, and not a later query.
 *
 * <p>The classes of Trino's HDFS module cannot be verified, because each catalog loads them later
 * in a separate class loader. Each access to them has a safe fallback.
 */
public final class TrinoInternals {
  private final MemberVerifier pluginVerifier;
  private final MemberVerifier serverVerifier;

  public TrinoInternals(String trinoVersion) {
    pluginVerifier = new MemberVerifier(TrinoInternals.class.getClassLoader(), trinoVersion);
    // The server's class loader defines the SPI.
    serverVerifier = new MemberVerifier(ConnectorContext.class.getClassLoader(), trinoVersion);
  }

  public void verifyHiveMembers() {
    verifyCommonMembers();
    pluginVerifier.verifyRequiredMembers(HiveInternals.MEMBERS);
  }

  public void verifyIcebergMembers() {
    verifyCommonMembers();
    pluginVerifier.verifyRequiredMembers(IcebergInternals.MEMBERS);
  }

  /**
   * Calls the injectable constructor of {@code type} as Guice would, but with some arguments
   * replaced. This is for bindings that a connector's modules do not allow to be overridden.
   *
   * @throws TrinoException if the constructor has no parameter for a key of {@code replacements}
   */
  public <T> T createInstance(Injector injector, Class<T> type, Map<Key<?>, Object> replacements) {
    InjectionPoint constructor = InjectionPoint.forConstructorOf(type);
    List<Key<?>> parameterKeys =
        constructor.getDependencies().stream().<Key<?>>map(Dependency::getKey).toList();
    for (Key<?> key : replacements.keySet()) {
      if (!parameterKeys.contains(key)) {
        throw pluginVerifier.createException(
            "a constructor parameter of type " + key.getTypeLiteral(), type.getName(), null);
      }
    }
    Object[] arguments =
        parameterKeys.stream()
            .map(key -> replacements.getOrDefault(key, injector.getInstance(key)))
            .toArray();
    try {
      return type.cast(((Constructor<?>) constructor.getMember()).newInstance(arguments));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot call the constructor of " + type.getName(), e);
    }
  }

  private void verifyCommonMembers() {
    serverVerifier.verifyRequiredMembers(PlannerInternals.MEMBERS);
    pluginVerifier.verifyRequiredMembers(FileSystemInternals.REQUIRED_MEMBERS);
    pluginVerifier.verifyOptionalMembers(FileSystemInternals.OPTIONAL_MEMBERS);
    pluginVerifier.verifyOptionalMembers(HdfsInternals.OPTIONAL_MEMBERS);
  }
}
