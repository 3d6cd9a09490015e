package io.nearside.presto.internals;

import com.facebook.presto.hive.HiveMetadataFactory;
import com.facebook.presto.hive.metastore.ExtendedHiveMetastore;
import com.google.inject.ConfigurationException;
import com.google.inject.Injector;
import com.google.inject.Key;
import com.google.inject.spi.Dependency;
import com.google.inject.spi.InjectionPoint;
import io.nearside.bridge.internals.HadoopInternals;
import java.lang.reflect.Constructor;
import org.apache.hadoop.fs.FileSystem;

/** The reflective calls that the plugin makes on the classes of PrestoDB. */
public final class PrestoInternals {
  private static final Key<ExtendedHiveMetastore> METASTORE_KEY =
      Key.get(ExtendedHiveMetastore.class);

  private PrestoInternals() {}

  /**
   * Verifies every member of PrestoDB and its Hadoop library that the plugin accesses by
   * reflection.
   *
   * @throws ReflectiveOperationException with a message that names the class and the member
   */
  public static void verifyMembers() throws ReflectiveOperationException {
    findMetastoreConstructor(HiveMetadataFactory.class);
    HadoopInternals.verifyMembers(FileSystem.class.getClassLoader());
  }

  /**
   * Calls the injectable constructor of {@link HiveMetadataFactory} with {@code metastore}, and
   * with the bindings of {@code injector} for all other parameters.
   */
  public static HiveMetadataFactory createMetadataFactory(
      Injector injector, ExtendedHiveMetastore metastore) throws ReflectiveOperationException {
    InjectionPoint constructor = findMetastoreConstructor(HiveMetadataFactory.class);
    Object[] arguments =
        constructor.getDependencies().stream()
            .map(Dependency::getKey)
            .map(key -> key.equals(METASTORE_KEY) ? metastore : injector.getInstance(key))
            .toArray();
    return (HiveMetadataFactory) ((Constructor<?>) constructor.getMember()).newInstance(arguments);
  }

  /** Returns the injectable constructor of {@code type}, which must have a metastore parameter. */
  static InjectionPoint findMetastoreConstructor(Class<?> type) throws NoSuchMethodException {
    String message =
        String.format(
            "Class %s has no injectable constructor with a parameter of type %s",
            type.getName(), ExtendedHiveMetastore.class.getName());
    InjectionPoint constructor;
    try {
      constructor = InjectionPoint.forConstructorOf(type);
    } catch (ConfigurationException e) {
      throw new NoSuchMethodException(message + ": " + e.getMessage());
    }
    if (constructor.getDependencies().stream()
        .map(Dependency::getKey)
        .noneMatch(METASTORE_KEY::equals)) {
      throw new NoSuchMethodException(message);
    }
    return constructor;
  }
}
