package io.nearside.trino.internals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.Guice;
import com.google.inject.Inject;
import com.google.inject.Injector;
import com.google.inject.Key;
import io.nearside.trino.internals.InternalMember.InternalField;
import io.nearside.trino.internals.InternalMember.InternalMethod;
import io.nearside.trino.internals.InternalMember.StackFrameMethod;
import io.trino.spi.Plugin;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.SchemaTableName;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

final class TrinoInternalsTest {
  private static final String TRINO_VERSION = "999";
  private static final String EXISTING_CLASS = SchemaTableName.class.getName();

  private final MemberVerifier verifier =
      new MemberVerifier(getClass().getClassLoader(), TRINO_VERSION);
  private final TrinoInternals internals = new TrinoInternals(TRINO_VERSION);

  record Service(String name, Integer size) {
    @Inject
    Service {}
  }

  @Test
  void supportedTrinoHasEveryMember() {
    assertThatCode(
            () -> {
              internals.verifyHiveMembers();
              internals.verifyIcebergMembers();
              // Verify these as required, because a misspelled optional class name would be
              // ignored.
              verifier.verifyRequiredMembers(FileSystemInternals.OPTIONAL_MEMBERS);
              verifier.verifyRequiredMembers(HdfsInternals.OPTIONAL_MEMBERS);
            })
        .doesNotThrowAnyException();
  }

  static List<InternalMember> listMissingMembers() {
    return List.of(
        new InternalField<>(EXISTING_CLASS, "missingField", Object.class),
        new InternalField<>(EXISTING_CLASS, "schemaName", Long.class),
        new InternalMethod(EXISTING_CLASS, "getSchemaName", List.of(String.class)),
        new StackFrameMethod(EXISTING_CLASS, "missingMethod"));
  }

  @ParameterizedTest
  @MethodSource("listMissingMembers")
  void errorNamesClassMemberAndTrinoVersion(InternalMember member) {
    String[] expectedTexts = {EXISTING_CLASS, member.getDescription(), "Trino " + TRINO_VERSION};
    assertThatThrownBy(() -> verifier.verifyRequiredMembers(List.of(member)))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll(expectedTexts);
    assertThatThrownBy(() -> verifier.verifyOptionalMembers(List.of(member)))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll(expectedTexts);
  }

  @Test
  void missingClassFailsOnlyIfRequired() {
    List<InternalMember> members =
        List.of(new InternalField<>("io.trino.MissingClass", "delegate", Object.class));
    assertThatCode(() -> verifier.verifyOptionalMembers(members)).doesNotThrowAnyException();
    assertThatThrownBy(() -> verifier.verifyRequiredMembers(members))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll(
            "io.trino.MissingClass", "field 'delegate'", "Trino " + TRINO_VERSION);
  }

  @Test
  void stackFrameMethodIsFoundOnlyWhileItRuns() {
    assertThat(
            new StackFrameMethod(getClass().getName(), "stackFrameMethodIsFoundOnlyWhileItRuns")
                .isOnCurrentStack())
        .isTrue();
    assertThat(PlannerInternals.isPlanningSample()).isFalse();
  }

  @Test
  void constructorArgumentIsReplacedOnlyIfItExists() {
    Injector injector =
        Guice.createInjector(binder -> {
          binder.bind(String.class).toInstance("bound");
          binder.bind(Integer.class).toInstance(1);
        });
    assertThat(
            internals.createInstance(
                injector, Service.class, Map.of(Key.get(String.class), "replaced")))
        .isEqualTo(new Service("replaced", 1));
    assertThatThrownBy(() ->
            internals.createInstance(injector, Service.class, Map.of(Key.get(Long.class), 2L)))
        .isInstanceOf(TrinoException.class)
        .hasMessageContainingAll(
            Service.class.getName(), "java.lang.Long", "Trino " + TRINO_VERSION);
  }

  @Test
  void onlyDeclaredPluginIsDetected(@TempDir Path directory) throws IOException {
    // The classes of both plugins are on the class path.
    Path services = Files.createDirectories(directory.resolve("META-INF/services"));
    Files.writeString(
        services.resolve(Plugin.class.getName()), "io.trino.plugin.iceberg.IcebergPlugin");
    try (URLClassLoader classLoader =
        new URLClassLoader(new URL[] {directory.toUri().toURL()}, getClass().getClassLoader())) {
      assertThat(DelegatePlugin.findInstalledPlugins(classLoader))
          .containsExactly(DelegatePlugin.ICEBERG);
    }
  }
}
