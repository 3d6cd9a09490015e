package io.nearside.presto;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class ForwardingTest {
  /**
   * An inherited default method would silently replace the delegate's implementation. The classes
   * are given by name, because most of them are package-private.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "metadata.ForwardingExtendedHiveMetastore",
        "metadata.InvalidatingMetadata",
        "scan.ForwardingOrcDataSource",
        "scan.ForwardingParquetDataSource",
        "scan.NearsidePageSource",
        "scan.NearsideRecordCursor",
        "scan.VersionedOrcFileTailSource",
        "scan.VersionedParquetMetadataSource",
        "scan.VersionedStripeMetadataSource",
        "split.NearsideSplit",
        "split.NearsideSplitManager",
        "split.NearsideSplitSource",
        "system.CacheTablesAccessControl"
      })
  void wrapperOverridesEveryMethodOfItsInterface(String className) throws ClassNotFoundException {
    Class<?> wrapper = getClass().getClassLoader().loadClass("io.nearside.presto." + className);

    assertThat(Arrays.stream(wrapper.getMethods()).filter(ForwardingTest::isInterfaceMethod))
        .isEmpty();
  }

  private static boolean isInterfaceMethod(Method method) {
    return method.getDeclaringClass().isInterface() && !Modifier.isStatic(method.getModifiers());
  }
}
