package io.nearside.bridge.internals;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Optional;

/** Accesses classes and members that are private or belong to another class loader. */
public final class Reflection {
  private Reflection() {}

  /** Reads the field {@code fieldName}, which the runtime class of {@code object} must declare. */
  public static Object readField(Object object, String fieldName)
      throws ReflectiveOperationException {
    return getField(object.getClass(), fieldName).get(object);
  }

  /**
   * Returns an accessible field that {@code type} declares.
   *
   * @throws NoSuchFieldException with a message that names the class and the field
   */
  public static Field getField(Class<?> type, String fieldName) throws NoSuchFieldException {
    try {
      Field field = type.getDeclaredField(fieldName);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      throw new NoSuchFieldException("Class " + type.getName() + " has no field " + fieldName);
    }
  }

  /**
   * Returns an accessible method that {@code type} declares.
   *
   * @throws NoSuchMethodException with a message that names the class and the method
   */
  public static Method getMethod(Class<?> type, String methodName, Class<?>... parameterTypes)
      throws NoSuchMethodException {
    try {
      Method method = type.getDeclaredMethod(methodName, parameterTypes);
      method.setAccessible(true);
      return method;
    } catch (NoSuchMethodException e) {
      throw new NoSuchMethodException(
          String.format(
              "Class %s has no method %s with the parameter types %s",
              type.getName(), methodName, Arrays.toString(parameterTypes)));
    }
  }

  /** Loads a class without initializing it. Returns empty if {@code classLoader} lacks it. */
  public static Optional<Class<?>> findClass(ClassLoader classLoader, String className) {
    try {
      return Optional.of(Class.forName(className, false, classLoader));
    } catch (ClassNotFoundException e) {
      return Optional.empty();
    }
  }

  /** Returns the class of {@code object}, or the superclass, whose name is {@code className}. */
  static Optional<Class<?>> findInHierarchy(Object object, String className) {
    for (Class<?> type = object.getClass(); type != null; type = type.getSuperclass()) {
      if (type.getName().equals(className)) {
        return Optional.of(type);
      }
    }
    return Optional.empty();
  }
}
