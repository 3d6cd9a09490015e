package io.nearside.bridge.internals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;

final class ReflectionTest {
  @Test
  void missingMemberIsReportedWithItsClass() {
    assertThatThrownBy(() -> Reflection.readField(this, "missing"))
        .hasMessage("Class %s has no field missing", getClass().getName());
    assertThatThrownBy(() -> ProcedureHandles.bindMethod(this, "missing", int.class))
        .hasMessage(
            "Class %s has no method missing with the parameter types [int]", getClass().getName());
  }

  @Test
  void verificationSkipsAbsentHadoopClasses() {
    ClassLoader classLoader = getClass().getClassLoader();
    assertThat(Reflection.findClass(classLoader, "org.apache.hadoop.fs.Path")).isEmpty();

    assertThatCode(() -> HadoopInternals.verifyMembers(classLoader)).doesNotThrowAnyException();
  }

  @Test
  void unknownStreamMayBeEncryptedAndUnknownFileSystemIsNotHdfs() throws IOException {
    assertThat(HadoopInternals.isUnencrypted(new Object())).isFalse();
    assertThat(HadoopInternals.isOpenForWrite(new Object(), "path")).isEmpty();
  }
}
