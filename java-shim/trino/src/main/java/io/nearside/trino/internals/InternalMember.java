package io.nearside.trino.internals;

import static java.util.stream.Collectors.joining;

import io.nearside.bridge.internals.Reflection;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;

/**
 * A field or method of Trino that is not part of a public API, and that the compiler cannot check.
 */
sealed interface InternalMember {
  /** Returns the binary name of the class that declares this member. */
  String className();

  /** Returns the member's kind and signature, for error messages. */
  String getDescription();

  boolean isDeclaredBy(Class<?> type);

  /**
   * A field.
   *
   * @param type a supertype of the field's declared type
   */
  record InternalField<T>(String className, String name, Class<T> type) implements InternalMember {
    /** Reads this field of {@code object}, whose class must declare it. */
    T readValue(Object object) throws ReflectiveOperationException {
      return type.cast(Reflection.readField(object, name));
    }

    @Override
    public String getDescription() {
      return "field '%s' of type %s".formatted(name, type.getName());
    }

    @Override
    public boolean isDeclaredBy(Class<?> owner) {
      return Arrays.stream(owner.getDeclaredFields())
          .anyMatch(
              field -> field.getName().equals(name) && type.isAssignableFrom(field.getType()));
    }
  }

  /** A method that is called by reflection. */
  record InternalMethod(String className, String name, List<Class<?>> parameterTypes)
      implements InternalMember {
    Method resolveMethod(Class<?> owner) throws NoSuchMethodException {
      return Reflection.getMethod(owner, name, parameterTypes.toArray(Class<?>[]::new));
    }

    @Override
    public String getDescription() {
      return parameterTypes.stream()
          .map(Class::getSimpleName)
          .collect(joining(", ", "method '" + name + "(", ")'"));
    }

    @Override
    public boolean isDeclaredBy(Class<?> owner) {
      return Arrays.stream(owner.getDeclaredMethods())
          .anyMatch(method ->
              method.getName().equals(name)
                  && List.of(method.getParameterTypes()).equals(parameterTypes));
    }
  }

  /** A method that is only recognized in stack frames, so its parameters are irrelevant. */
  record StackFrameMethod(String className, String name) implements InternalMember {
    boolean isOnCurrentStack() {
      return StackWalker.getInstance()
          .walk(frames ->
              frames.anyMatch(frame ->
                  frame.getClassName().equals(className) && frame.getMethodName().equals(name)));
    }

    @Override
    public String getDescription() {
      return "method '%s'".formatted(name);
    }

    @Override
    public boolean isDeclaredBy(Class<?> owner) {
      return Arrays.stream(owner.getDeclaredMethods()).map(Method::getName).anyMatch(name::equals);
    }
  }
}
