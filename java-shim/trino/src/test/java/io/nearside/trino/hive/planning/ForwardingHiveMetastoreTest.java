package io.nearside.trino.hive.planning;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Defaults;
import io.trino.metastore.HiveMetastore;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

final class ForwardingHiveMetastoreTest {
  static Method[] listMetastoreMethods() {
    return HiveMetastore.class.getMethods();
  }

  @ParameterizedTest
  @MethodSource("listMetastoreMethods")
  void methodIsForwardedAndCountsAsWriteUnlessItIsALookup(Method method) throws Exception {
    List<Method> delegateCalls = new ArrayList<>();
    List<Object> delegateArguments = new ArrayList<>();
    HiveMetastore delegate =
        (HiveMetastore)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {HiveMetastore.class},
                (_, calledMethod, arguments) -> {
                  delegateCalls.add(calledMethod);
                  delegateArguments.addAll(
                      arguments == null ? List.of() : Arrays.asList(arguments));
                  return Defaults.defaultValue(calledMethod.getReturnType());
                });
    AtomicBoolean isWrite = new AtomicBoolean();
    HiveMetastore metastore =
        new ForwardingHiveMetastore(delegate) {
          @Override
          protected HiveMetastore getDelegateForWrite() {
            isWrite.set(true);
            return super.getDelegateForWrite();
          }
        };
    Object[] arguments = new Object[method.getParameterCount()];
    Arrays.setAll(arguments, index -> createArgument(method.getParameterTypes()[index], index));

    method.invoke(metastore, arguments);

    assertThat(delegateCalls).containsExactly(method);
    assertThat(delegateArguments).containsExactly(arguments);
    assertThat(isWrite.get()).isEqualTo(!method.getName().matches("(get|list|use).*"));
  }

  /** Strings and numbers differ by {@code index}, so that swapped arguments are detected. */
  private static Object createArgument(Class<?> type, int index) {
    if (type == String.class) {
      return "argument" + index;
    }
    return type == long.class ? (Object) (long) index : Defaults.defaultValue(type);
  }
}
