package io.nearside.trino.internals;

import static io.trino.spi.StandardErrorCode.CONFIGURATION_INVALID;

import io.trino.spi.TrinoException;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * Verifies that the classes in {@code classLoader} declare the members that Nearside depends on.
 */
record MemberVerifier(ClassLoader classLoader, String trinoVersion) {
  /** Throws if one of {@code members} or its class is missing. */
  void verifyRequiredMembers(Collection<? extends InternalMember> members) {
    for (InternalMember member : members) {
      try {
        verifyMember(member);
      } catch (ClassNotFoundException | NoClassDefFoundError e) {
        throw createException(member.getDescription(), member.className(), e);
      }
    }
  }

  /**
   * Throws if one of {@code members} is missing from its class. Ignores classes that are not
   * installed.
   */
  void verifyOptionalMembers(Collection<? extends InternalMember> members) {
    for (InternalMember member : members) {
      try {
        verifyMember(member);
      } catch (ClassNotFoundException | NoClassDefFoundError _) {
        // No instance of this class can exist, so the member is never accessed.
      }
    }
  }

  private void verifyMember(InternalMember member) throws ClassNotFoundException {
    if (!member.isDeclaredBy(Class.forName(member.className(), false, classLoader))) {
      throw createException(member.getDescription(), member.className(), null);
    }
  }

  TrinoException createException(
      String memberDescription, String className, @Nullable Throwable cause) {
    return new TrinoException(
        CONFIGURATION_INVALID,
        "Nearside requires %s in class %s, which this installation of Trino %s does not have. Use an unmodified Trino release and the Nearside jar for that release"
            .formatted(memberDescription, className, trinoVersion),
        cause);
  }
}
