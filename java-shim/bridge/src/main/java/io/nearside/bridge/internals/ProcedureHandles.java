package io.nearside.bridge.internals;

import io.nearside.bridge.NearsideCache;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Creates the method handles through which an engine calls procedures. */
public final class ProcedureHandles {
  private static final MethodHandle CALL_AND_SAVE_EPOCHS = findCallAndSaveEpochs();

  private ProcedureHandles() {}

  /**
   * Returns a handle that calls a method of {@code receiver}. The method must be declared by the
   * runtime class of {@code receiver}, and need not be public.
   *
   * @throws LinkageError if the method does not exist, with a message that names it and its class
   */
  public static MethodHandle bindMethod(
      Object receiver, String methodName, Class<?>... parameterTypes) {
    try {
      return MethodHandles.lookup()
          .unreflect(Reflection.getMethod(receiver.getClass(), methodName, parameterTypes))
          .bindTo(receiver);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /**
   * Returns a handle that calls {@code procedure} and then saves the epochs, even if the procedure
   * fails. A procedure commits outside any transaction, so nothing else makes its drops durable.
   */
  public static MethodHandle addEpochSave(MethodHandle procedure, NearsideCache cache) {
    return MethodHandles.insertArguments(CALL_AND_SAVE_EPOCHS, 0, procedure, cache)
        .asCollector(Object[].class, procedure.type().parameterCount())
        .asType(procedure.type());
  }

  static void callAndSaveEpochs(MethodHandle procedure, NearsideCache cache, Object[] arguments)
      throws Throwable {
    try {
      procedure.invokeWithArguments(arguments);
    } finally {
      cache.saveEpochs();
    }
  }

  private static MethodHandle findCallAndSaveEpochs() {
    MethodType type =
        MethodType.methodType(void.class, MethodHandle.class, NearsideCache.class, Object[].class);
    try {
      return MethodHandles.lookup().findStatic(ProcedureHandles.class, "callAndSaveEpochs", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }
}
