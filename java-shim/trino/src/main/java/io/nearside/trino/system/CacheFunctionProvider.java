package io.nearside.trino.system;

import io.nearside.trino.adapter.PageSourceProviders;
import io.trino.spi.connector.ConnectorPageSourceProviderFactory;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.function.AggregationImplementation;
import io.trino.spi.function.BoundSignature;
import io.trino.spi.function.FunctionDependencies;
import io.trino.spi.function.FunctionId;
import io.trino.spi.function.FunctionProvider;
import io.trino.spi.function.InvocationConvention;
import io.trino.spi.function.ScalarFunctionImplementation;
import io.trino.spi.function.WindowFunctionSupplier;
import io.trino.spi.function.table.ConnectorTableFunctionHandle;
import io.trino.spi.function.table.TableFunctionProcessorProvider;
import io.trino.spi.function.table.TableFunctionProcessorProviderFactory;
import java.util.Optional;

/**
 * Provides the processors of {@link CacheFunctions}, and forwards all other functions to the
 * delegate.
 */
public final class CacheFunctionProvider implements FunctionProvider {
  private final FunctionProvider delegate;
  private final CacheFunctions functions;
  private final ConnectorPageSourceProviderFactory pageSourceProviderFactory;

  /** {@code pageSourceProviderFactory} must read splits through the cache. */
  public CacheFunctionProvider(
      Optional<FunctionProvider> delegate,
      CacheFunctions functions,
      ConnectorPageSourceProviderFactory pageSourceProviderFactory) {
    this.delegate = delegate.orElseGet(() -> new FunctionProvider() {});
    this.functions = functions;
    this.pageSourceProviderFactory = pageSourceProviderFactory;
  }

  @Override
  public TableFunctionProcessorProvider getTableFunctionProcessorProvider(
      ConnectorTableFunctionHandle function) {
    return CacheFunctions.isCacheFunction(function)
        ? createProcessorProvider()
        : delegate.getTableFunctionProcessorProvider(function);
  }

  @Override
  public TableFunctionProcessorProviderFactory getTableFunctionProcessorProviderFactory(
      ConnectorTableFunctionHandle function) {
    return CacheFunctions.isCacheFunction(function)
        ? this::createProcessorProvider
        : delegate.getTableFunctionProcessorProviderFactory(function);
  }

  @Override
  public ScalarFunctionImplementation getScalarFunctionImplementation(
      FunctionId functionId,
      BoundSignature signature,
      FunctionDependencies dependencies,
      InvocationConvention convention) {
    return delegate.getScalarFunctionImplementation(
        functionId, signature, dependencies, convention);
  }

  @Override
  public AggregationImplementation getAggregationImplementation(
      FunctionId functionId, BoundSignature signature, FunctionDependencies dependencies) {
    return delegate.getAggregationImplementation(functionId, signature, dependencies);
  }

  @Override
  public WindowFunctionSupplier getWindowFunctionSupplier(
      FunctionId functionId, BoundSignature signature, FunctionDependencies dependencies) {
    return delegate.getWindowFunctionSupplier(functionId, signature, dependencies);
  }

  private TableFunctionProcessorProvider createProcessorProvider() {
    return functions.createProcessorProvider(
        PageSourceProviders.createProvider(pageSourceProviderFactory, MemoryContext.NO_LIMIT));
  }
}
