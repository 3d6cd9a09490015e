package io.nearside.tests.trino;

import static com.google.common.base.Preconditions.checkState;

import io.nearside.tests.fixtures.Cluster;
import io.nearside.tests.fixtures.ComposeCluster;
import io.nearside.tests.fixtures.ProcessCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.support.TypeBasedParameterResolver;

/**
 * Gives a test class exclusive use of a {@link SharedCluster} until its last test ends, and blocks
 * until one is free. A cluster starts when it is first used, and stops at the end of the test run.
 */
final class ClusterResolver extends TypeBasedParameterResolver<SharedCluster> {
  private static final Namespace NAMESPACE = Namespace.create(ClusterResolver.class);
  private static final boolean USES_CONTAINERS =
      "compose".equals(System.getProperty("nearside.servers.kind"));

  /** One cluster uses less than one core, because its tests run their queries sequentially. */
  private static final ClusterPool SHARED_POOL =
      new ClusterPool(USES_CONTAINERS ? List.of("shared") : List.of("shared-1", "shared-2"));

  private static final ClusterPool DISRUPTIVE_POOL = new ClusterPool(List.of("disruptive"));

  /** After a failed start, the remaining classes fail immediately instead of retrying. */
  private static final Set<String> STARTED_NAMES = ConcurrentHashMap.newKeySet();

  @Override
  public SharedCluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
    boolean isDisruptive =
        context.getRequiredTestClass().isAnnotationPresent(DisruptiveSqlTest.class);
    ClusterPool pool = isDisruptive ? DISRUPTIVE_POOL : SHARED_POOL;
    String name = pool.acquireName();
    // JUnit closes the values in a class's store when the class ends, even if it failed.
    context.getStore(NAMESPACE).put(pool, (AutoCloseable) () -> pool.releaseName(name));

    SharedCluster cluster =
        context
            .getRoot()
            .getStore(NAMESPACE)
            .computeIfAbsent(name, ClusterResolver::startCluster, SharedCluster.class);
    if (!isDisruptive) {
      // The first Nearside catalog determines the node's memory size, so this one must be created
      // before any catalog of a test.
      var _ = cluster.getNearside();
    }
    return cluster;
  }

  private static SharedCluster startCluster(String name) {
    checkState(STARTED_NAMES.add(name), "Cluster %s did not start: see the first failure", name);
    Path directory = Path.of(System.getProperty("nearside.servers"), name);
    try {
      Cluster servers =
          USES_CONTAINERS ? new ComposeCluster(directory) : new ProcessCluster(directory);
      try {
        return new SharedCluster(directory, servers);
      } catch (RuntimeException e) {
        try (servers) {
          throw e;
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The names of interchangeable clusters. */
  private static final class ClusterPool {
    private final Deque<String> freeNames;
    private final Semaphore freeCount;

    ClusterPool(List<String> names) {
      freeNames = new ConcurrentLinkedDeque<>(names);
      freeCount = new Semaphore(names.size(), /* fair= */ true);
    }

    String acquireName() {
      freeCount.acquireUninterruptibly();
      return freeNames.removeFirst();
    }

    void releaseName(String name) {
      freeNames.addFirst(name);
      freeCount.release();
    }
  }
}
