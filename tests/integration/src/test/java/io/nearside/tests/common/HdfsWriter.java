package io.nearside.tests.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nearside.tests.fixtures.Hdfs;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.EnumSet;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream.SyncFlag;

/** Holds an HDFS file open for writing, as a streaming job does. */
public final class HdfsWriter implements Closeable {
  private final FileSystem fileSystem;
  private final HdfsDataOutputStream output;
  private final boolean isGzip;

  /** Creates the file at {@code path}, or reopens it for append if it exists. */
  public HdfsWriter(Hdfs hdfs, String path) throws IOException {
    Configuration configuration = new Configuration();
    configuration.addResource(new Path(hdfs.getClientSiteFile().toUri()));
    try {
      fileSystem =
          FileSystem.newInstance(URI.create(hdfs.getUri("/")), configuration, Hdfs.SUPERUSER);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
    Path file = new Path(path);
    output =
        (HdfsDataOutputStream)
            (fileSystem.exists(file) ? fileSystem.append(file) : fileSystem.create(file));
    isGzip = path.endsWith(".gz");
  }

  /** Makes {@code text} visible to readers, without updating the length on the NameNode. */
  public void flushText(String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    flushBytes(isGzip ? compress(bytes) : bytes);
  }

  public void flushBytes(byte[] bytes) throws IOException {
    output.write(bytes);
    output.hflush();
  }

  /** Updates the length on the NameNode to include all flushed bytes. */
  public void syncLength() throws IOException {
    output.hsync(EnumSet.of(SyncFlag.UPDATE_LENGTH));
  }

  @Override
  public void close() throws IOException {
    try (fileSystem) {
      output.close();
    }
  }

  private static byte[] compress(byte[] bytes) throws IOException {
    ByteArrayOutputStream member = new ByteArrayOutputStream();
    try (OutputStream gzip = new GZIPOutputStream(member)) {
      gzip.write(bytes);
    }
    return member.toByteArray();
  }
}
