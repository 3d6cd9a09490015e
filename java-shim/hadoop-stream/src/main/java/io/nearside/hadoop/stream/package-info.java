/** Exposes a cached file as a Hadoop input stream, with only the APIs of Hadoop 2.7. */
@NullMarked
package io.nearside.hadoop.stream;

import org.jspecify.annotations.NullMarked;
