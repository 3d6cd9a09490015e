package io.nearside.trino;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class ForwardingTest {
  /** An inherited default method would silently replace the delegate's behavior. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "NearsideConnector",
        "adapter.MetadataCacheBypass",
        "catalog.InvalidatingMetadata",
        "filesystem.CachingFileSystem",
        "filesystem.ScopedInputFile",
        "hive.planning.ForwardingHiveMetastore",
        "hive.planning.InvalidatingHiveMetadata",
        "hive.planning.NearsideDirectoryLister",
        "iceberg.CachingIcebergFileSystemFactory",
        "split.NearsidePageSource",
        "split.NearsidePageSourceProvider",
        "split.NearsidePartitioningProvider",
        "split.NearsideSplit",
        "split.NearsideSplitManager",
        "split.NearsideSplitSource",
        "system.CacheFunctionMetadata",
        "system.CacheFunctionProvider"
      })
  void wrapperOverridesEveryMethodOfItsInterface(String relativeClassName)
      throws ClassNotFoundException {
    Class<?> wrapper = Class.forName("io.nearside.trino." + relativeClassName);
    assertThat(Arrays.stream(wrapper.getMethods()).filter(ForwardingTest::isInheritedFromInterface))
        .isEmpty();
  }

  private static boolean isInheritedFromInterface(Method method) {
    return method.getDeclaringClass().isInterface() && !Modifier.isStatic(method.getModifiers());
  }
}
