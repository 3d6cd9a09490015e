package io.nearside.trino.internals;

import static io.nearside.bridge.internals.Reflection.readField;

import com.google.inject.Binding;
import com.google.inject.Injector;
import com.google.inject.Key;
import io.nearside.bridge.internals.HadoopInternals;
import io.nearside.trino.internals.InternalMember.InternalField;
import io.trino.filesystem.TrinoInputFile;
import io.trino.spi.classloader.ThreadContextClassLoader;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Inspects Trino's HDFS module, whose classes are in a separate class loader. */
public final class HdfsInternals {
  private static final String INPUT_FILE_CLASS = "io.trino.filesystem.hdfs.HdfsInputFile";
  private static final String AUTHENTICATION_CONFIG_CLASS =
      "io.trino.hdfs.authentication.HdfsAuthenticationConfig";

  private static final InternalField<Object> MANAGER =
      new InternalField<>(
          "io.trino.filesystem.manager.HdfsFileSystemLoader", "manager", Object.class);

  /** The fields in which the module's input and stream hold the Hadoop stream. */
  static final List<InternalField<Object>> STREAM_FIELDS =
      List.of(
          new InternalField<>("io.trino.filesystem.hdfs.HdfsInput", "stream", Object.class),
          new InternalField<>(
              "io.trino.filesystem.hdfs.HdfsTrinoInputStream", "stream", Object.class));

  /** Only the class that creates the module's class loader is visible to the plugin. */
  static final List<InternalMember> OPTIONAL_MEMBERS = List.of(MANAGER);

  private HdfsInternals() {}

  /**
   * Asks the NameNode whether {@code file} is open for writing, with the credentials of {@code
   * file}. Returns empty, without a request, if {@code file} is not on HDFS.
   */
  public static Optional<Boolean> isOpenForWrite(TrinoInputFile file) throws IOException {
    try {
      Object hdfsFile = FileSystemInternals.unwrap(file);
      if (!hdfsFile.getClass().getName().equals(INPUT_FILE_CLASS)) {
        return Optional.empty();
      }
      Object environment = readField(hdfsFile, "environment");
      Object context = readField(hdfsFile, "context");
      Object path = readField(hdfsFile, "file");
      try (var _ = new ThreadContextClassLoader(environment.getClass().getClassLoader())) {
        Object fileSystem =
            environment
                .getClass()
                .getMethod("getFileSystem", context.getClass(), path.getClass())
                .invoke(environment, context, path);
        return HadoopInternals.isOpenForWrite(fileSystem, path);
      }
    } catch (ReflectiveOperationException e) {
      throw new IOException("Cannot get the Hadoop file system of " + file.location(), e);
    }
  }

  /**
   * Returns the effective value of {@code hive.hdfs.impersonation.enabled}, or false if the
   * connector of {@code injector} has no HDFS module.
   */
  public static boolean isImpersonationEnabled(Injector injector)
      throws ReflectiveOperationException {
    Object manager = findManager(injector);
    if (manager == null) {
      return false;
    }
    ClassLoader classLoader = manager.getClass().getClassLoader();
    try (var _ = new ThreadContextClassLoader(classLoader)) {
      // The module has its own bootstrap, with its own configuration factory.
      Object factory = readField(readField(manager, "bootstrap"), "configurationFactory");
      Class<?> configClass = classLoader.loadClass(AUTHENTICATION_CONFIG_CLASS);
      Object config =
          factory.getClass().getMethod("build", Class.class).invoke(factory, configClass);
      return (Boolean) configClass.getMethod("isHdfsImpersonationEnabled").invoke(config);
    }
  }

  /**
   * Verifies the members of Hadoop's classes, if the connector of {@code injector} has an HDFS
   * module.
   */
  public static void verifyHadoopMembers(Injector injector) throws ReflectiveOperationException {
    Object manager = findManager(injector);
    if (manager != null) {
      HadoopInternals.verifyMembers(manager.getClass().getClassLoader());
    }
  }

  private static @Nullable Object findManager(Injector injector)
      throws ReflectiveOperationException {
    Binding<?> loader = injector.getExistingBinding(Key.get(Class.forName(MANAGER.className())));
    return loader == null ? null : MANAGER.readValue(loader.getProvider().get());
  }
}
