package io.nearside.tests.trino;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/** Excludes a test from the run on containers. docs/guides/docker.md lists these tests. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Tag("processes-only")
@interface ProcessesOnly {
  /** The reason for the exclusion. */
  String value();
}
