/** HDFS and S3A file systems that cache what Hadoop clients read. */
@NullMarked
package io.nearside.hadoop;

import org.jspecify.annotations.NullMarked;
