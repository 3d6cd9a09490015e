package io.nearside.bridge.metadata;

import java.util.List;

/** One file of a directory listing. */
public final class ListedFile {
  private final String path;
  private final long length;
  private final long modifiedMillis;
  private final List<Block> blocks;

  public ListedFile(String path, long length, long modifiedMillis, List<Block> blocks) {
    this.path = path;
    this.length = length;
    this.modifiedMillis = modifiedMillis;
    this.blocks = blocks;
  }

  public String getPath() {
    return path;
  }

  public long getLength() {
    return length;
  }

  public long getModifiedMillis() {
    return modifiedMillis;
  }

  public List<Block> getBlocks() {
    return blocks;
  }

  /** A range of the file, and the hosts that store its replicas. */
  public static final class Block {
    private final long offset;
    private final long length;
    private final List<String> hosts;

    public Block(long offset, long length, List<String> hosts) {
      this.offset = offset;
      this.length = length;
      this.hosts = hosts;
    }

    public long getOffset() {
      return offset;
    }

    public long getLength() {
      return length;
    }

    public List<String> getHosts() {
      return hosts;
    }
  }
}
