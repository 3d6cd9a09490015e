package io.nearside.trino.catalog;

/** The bytes of a file that one split covers. */
public record FileRange(String uri, long start, long length) {}
