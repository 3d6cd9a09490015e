package io.nearside.bridge.split;

import static java.util.Collections.singletonList;

import java.util.List;

/**
 * A node of the cluster that can run splits.
 *
 * @param <A> the engine's address type
 */
public final class Worker<A> {
  final String id;
  final String host;

  /** Has one element. All splits that have only this worker as a candidate share the list. */
  final List<A> addresses;

  public Worker(String id, String host, A address) {
    this.id = id;
    this.host = host;
    addresses = singletonList(address);
  }
}
