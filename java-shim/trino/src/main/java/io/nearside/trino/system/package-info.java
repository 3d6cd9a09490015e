/**
 * Nearside's system tables, table functions and procedure, and the queries that the coordinator
 * submits.
 */
@NullMarked
package io.nearside.trino.system;

import org.jspecify.annotations.NullMarked;
