package io.nearside.bridge.jni;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.stream.Collectors.toList;

import io.nearside.bridge.config.StartupException;
import io.nearside.bridge.protocol.Protocol;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Loads the native library from this jar so that all class loaders of a JVM share one instance.
 *
 * <p>A JVM refuses to load one path in two class loaders, and two copies of the file would be two
 * independent caches. Each class loader therefore loads its own hard link to one file: the JVM sees
 * different paths, and {@code dlopen} sees the same inode.
 *
 * <p>A file that has been deleted, for example by a cleanup of the temporary directory, cannot be
 * linked. Each class loader therefore also keeps a file descriptor open, which a later class loader
 * can load through {@code /proc}.
 */
public final class NativeLibrary {
  /** The system property that tells other class loaders which file is loaded. */
  private static final String LOADED_FILE = "io.nearside.loaded-library";

  /** The system property with the device and inode of the loaded file. */
  private static final String LOADED_FILE_KEY = "io.nearside.loaded-library-key";

  private static final Set<PosixFilePermission> OWNER_ONLY =
      PosixFilePermissions.fromString("rwx------");

  private static final Path DESCRIPTOR_DIRECTORY = Paths.get("/proc/self/fd");

  /**
   * Matches the errors with which the dynamic linkers of an old glibc and of musl reject the
   * library.
   */
  private static final Pattern INCOMPATIBLE_LIBC_ERROR =
      Pattern.compile("version `GLIBC_|Error relocating|Error loading shared library");

  /** The loaded file, which stays open for the lifetime of this class loader. */
  private static @Nullable InputStream loadedLibrary;

  private NativeLibrary() {}

  /** Extracts the library to {@code tempDirectory} and loads it, unless it is already loaded. */
  public static void load(Path tempDirectory) throws StartupException {
    // The system properties are the only lock that all class loaders can reach.
    synchronized (System.getProperties()) {
      loadLibraryFile(tempDirectory);
      checkProtocolVersion(Protocol.ProtocolVersion.PROTOCOL_VERSION_CURRENT_VALUE);
    }
  }

  static void checkProtocolVersion(int bridgeVersion) throws StartupException {
    try {
      NativeRuntime.initialize(bridgeVersion);
    } catch (IllegalArgumentException | UnsatisfiedLinkError e) {
      throw new StartupException(
          "Nearside's native library is from another build than its Java classes: "
              + e.getMessage());
    }
  }

  private static void loadLibraryFile(Path tempDirectory) throws StartupException {
    if (loadedLibrary != null) {
      return;
    }
    try {
      Path library = findLibraryFile(tempDirectory.toAbsolutePath());
      String fileKey = getFileKey(library);
      InputStream libraryStream = new FileInputStream(library.toFile());
      try {
        if (library.startsWith(DESCRIPTOR_DIRECTORY)) {
          loadThroughDescriptor(fileKey);
        } else {
          loadThroughLink(library);
          System.setProperty(LOADED_FILE, library.toString());
        }
      } catch (IOException | UnsatisfiedLinkError e) {
        libraryStream.close();
        throw e;
      }
      System.setProperty(LOADED_FILE_KEY, fileKey);
      loadedLibrary = libraryStream;
    } catch (IOException | UnsatisfiedLinkError e) {
      throw createLoadException(e, tempDirectory);
    }
  }

  private static void loadThroughLink(Path library) throws IOException {
    Path link = Files.createLink(library.resolveSibling(UUID.randomUUID() + ".so"), library);
    try {
      System.load(link.toString());
    } finally {
      Files.delete(link);
    }
  }

  /**
   * Tries each open descriptor of the file. The JVM rejects those that other class loaders have
   * loaded, but this class loader has just opened a new one.
   */
  private static void loadThroughDescriptor(String fileKey) throws IOException {
    UnsatisfiedLinkError failure =
        new UnsatisfiedLinkError("This process has no open descriptor of the file " + fileKey);
    for (Path descriptor : findDescriptors(fileKey)) {
      try {
        System.load(descriptor.toString());
        return;
      } catch (UnsatisfiedLinkError e) {
        failure = e;
      }
    }
    throw failure;
  }

  private static List<Path> findDescriptors(String fileKey) throws IOException {
    try (Stream<Path> descriptors = Files.list(DESCRIPTOR_DIRECTORY)) {
      return descriptors.filter(descriptor -> hasFileKey(descriptor, fileKey)).collect(toList());
    }
  }

  private static String getFileKey(Path file) throws IOException {
    return String.valueOf(Files.readAttributes(file, BasicFileAttributes.class).fileKey());
  }

  private static boolean hasFileKey(Path file, String fileKey) {
    try {
      return getFileKey(file).equals(fileKey);
    } catch (IOException missing) {
      return false;
    }
  }

  static StartupException createLoadException(Throwable failure, Path tempDirectory) {
    if (INCOMPATIBLE_LIBC_ERROR.matcher(failure.toString()).find()) {
      return createUnsupportedException("this system's C library (" + failure.getMessage() + ")");
    }
    return new StartupException(
        String.format(
            "Cannot load Nearside's native library from the temporary directory %s: %s. Set"
                + " nearside.temp-directory to a directory that exists, is writable and is not"
                + " mounted noexec",
            tempDirectory, failure));
  }

  private static StartupException createUnsupportedException(String platform) {
    return new StartupException(
        "This Nearside jar does not run on "
            + platform
            + ". The jars from `./run dist` run on Linux with glibc 2.28 or later, on x86-64 and"
            + " aarch64");
  }

  private static Path findLibraryFile(Path tempDirectory) throws IOException, StartupException {
    String name = "libnearside-" + hashContent(openResource()) + ".so";
    String loadedFile = System.getProperty(LOADED_FILE);
    if (loadedFile == null) {
      return extractLibrary(tempDirectory, name);
    }
    Path library = Paths.get(loadedFile);
    if (!library.endsWith(name)) {
      throw new StartupException(
          "Two different Nearside builds are installed: put the same jar in every plugin directory");
    }
    // Another process may have extracted a new file with the same name. Loading that file would
    // create a second instance of the library.
    String fileKey = System.getProperty(LOADED_FILE_KEY, "");
    if (hasFileKey(library, fileKey)) {
      return library;
    }
    List<Path> descriptors = findDescriptors(fileKey);
    if (descriptors.isEmpty()) {
      // Every class loader that used the file has been garbage-collected.
      return extractLibrary(tempDirectory, name);
    }
    Path currentPath = Files.readSymbolicLink(descriptors.get(0));
    return hasFileKey(currentPath, fileKey) ? currentPath : descriptors.get(0);
  }

  private static Path extractLibrary(Path tempDirectory, String name)
      throws IOException, StartupException {
    Path probe = Files.createTempFile(tempDirectory, "nearside", null);
    Path directory;
    try {
      directory = tempDirectory.resolve("nearside-" + Files.getAttribute(probe, "unix:uid"));
      createPrivateDirectory(directory, probe);
    } finally {
      Files.delete(probe);
    }

    Path library = directory.resolve(name);
    if (Files.exists(library) && !name.contains(hashContent(Files.newInputStream(library)))) {
      Files.delete(library);
    }
    if (!Files.exists(library)) {
      Path partialFile = Files.createTempFile(directory, "partial", null);
      try (InputStream resource = openResource()) {
        Files.copy(resource, partialFile, REPLACE_EXISTING);
        // Unlike a rename, a link never replaces a file that another process has just loaded.
        Files.createLink(library, partialFile);
      } catch (FileAlreadyExistsException ignored) {
        // Another process has extracted the same content.
      } finally {
        Files.deleteIfExists(partialFile);
      }
    }
    return library;
  }

  /**
   * Creates a directory that only the owner of {@code ownedFile} can access. An existing directory
   * must meet the same condition, because code is loaded from it.
   */
  private static void createPrivateDirectory(Path directory, Path ownedFile) throws IOException {
    Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(OWNER_ONLY));
    PosixFileAttributes attributes =
        Files.readAttributes(directory, PosixFileAttributes.class, NOFOLLOW_LINKS);
    if (!attributes.isDirectory()
        || !attributes.owner().equals(Files.getOwner(ownedFile))
        || !attributes.permissions().equals(OWNER_ONLY)) {
      throw new IOException(
          directory + " must be a directory that this user owns, with permissions 700");
    }
  }

  private static InputStream openResource() throws StartupException {
    return openResource(System.getProperty("os.name"), System.getProperty("os.arch"));
  }

  static InputStream openResource(String osName, String architecture) throws StartupException {
    String platform =
        osName.toLowerCase(Locale.ROOT) + "-" + architecture.replace("amd64", "x86_64");
    InputStream resource =
        NativeLibrary.class.getResourceAsStream(
            "/io/nearside/bridge/" + platform + "/libnearside.so");
    if (resource == null) {
      throw createUnsupportedException(osName + " (" + architecture + ")");
    }
    return resource;
  }

  private static String hashContent(InputStream content) throws IOException {
    try (InputStream input = content) {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      byte[] buffer = new byte[64 << 10];
      for (int length = input.read(buffer); length >= 0; length = input.read(buffer)) {
        digest.update(buffer, 0, length);
      }
      return String.format("%064x", new BigInteger(1, digest.digest()));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
  }
}
