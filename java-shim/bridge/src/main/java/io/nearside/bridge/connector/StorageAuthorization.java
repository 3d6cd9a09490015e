package io.nearside.bridge.connector;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nearside.bridge.config.AccessMode;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/** Describes which credentials a catalog uses to read from storage. */
public final class StorageAuthorization {
  /**
   * The value for a catalog whose connector has not yet reported its configuration. It requires an
   * access check for every query.
   */
  public static final StorageAuthorization UNRESOLVED = new StorageAuthorization(true, false);

  private final boolean isPerUser;
  private final boolean hasClientKey;

  /**
   * Creates an instance from the connector's effective configuration.
   *
   * @param isPerUser whether storage authorizes each user separately
   * @param hasClientKey whether files are read with an encryption key that storage does not hold
   */
  public StorageAuthorization(boolean isPerUser, boolean hasClientKey) {
    this.isPerUser = isPerUser;
    this.hasClientKey = hasClientKey;
  }

  /** Returns how a session with {@code extraCredentials} accesses storage. */
  public AccessMode getAccessMode(Map<String, String> extraCredentials) {
    if (hasClientKey) {
      return AccessMode.SECRET_KEY;
    }
    return dependsOnUser(extraCredentials) ? AccessMode.USER : AccessMode.CATALOG;
  }

  /**
   * Returns a hash of every part of an identity that storage can use for authorization, or an empty
   * string if storage treats all users alike.
   */
  public String hashIdentity(
      String user, Collection<String> groups, Map<String, String> extraCredentials) {
    if (!dependsOnUser(extraCredentials)) {
      return "";
    }
    MessageDigest digest = createSha256Digest();
    putString(digest, user);
    putInt(digest, groups.size());
    new TreeSet<>(groups).forEach(group -> putString(digest, group));
    new TreeMap<>(extraCredentials)
        .forEach((name, value) -> {
          putString(digest, name);
          putString(digest, value);
        });
    return new BigInteger(1, digest.digest()).toString(16);
  }

  private boolean dependsOnUser(Map<String, String> extraCredentials) {
    return isPerUser || !extraCredentials.isEmpty();
  }

  /** The length prefix prevents two different sequences of strings from having the same bytes. */
  private static void putString(MessageDigest digest, String value) {
    byte[] bytes = value.getBytes(UTF_8);
    putInt(digest, bytes.length);
    digest.update(bytes);
  }

  private static void putInt(MessageDigest digest, int value) {
    digest.update(ByteBuffer.allocate(Integer.BYTES).putInt(value).array());
  }

  private static MessageDigest createSha256Digest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM must support SHA-256", e);
    }
  }
}
