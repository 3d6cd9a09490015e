package io.nearside.tests.common;

/** Environment variables that select the inputs of generated tests. */
public final class TestSettings {
  /** The seed of all random tables and queries, from {@code NEARSIDE_SEED}. */
  public static final long SEED =
      Long.parseLong(System.getenv().getOrDefault("NEARSIDE_SEED", "1"));

  /**
   * Whether {@code NEARSIDE_STRESS} is set. Tests that combine several dimensions then run every
   * combination, instead of a subset that covers each value of each dimension.
   */
  public static final boolean IS_STRESS = System.getenv("NEARSIDE_STRESS") != null;

  private TestSettings() {}
}
