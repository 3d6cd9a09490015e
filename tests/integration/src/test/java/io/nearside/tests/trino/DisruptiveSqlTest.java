package io.nearside.tests.trino;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Like {@link SqlTest}, for a class that kills servers, starts additional ones or sets a node's
 * memory size. These classes share a cluster of their own. Each must drop the Nearside catalogs
 * that it creates on that cluster.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(ClusterResolver.class)
@ProcessesOnly("It controls server processes")
@interface DisruptiveSqlTest {}
