package io.nearside.trino.internals;

import io.nearside.trino.internals.InternalMember.InternalField;
import io.trino.hive.thrift.metastore.ThriftHiveMetastore.Iface;
import io.trino.plugin.hive.metastore.thrift.FailureAwareThriftMetastoreClient;
import io.trino.plugin.hive.metastore.thrift.ThriftHiveMetastoreClient;
import io.trino.plugin.hive.metastore.thrift.ThriftMetastoreClient;
import io.trino.plugin.hive.metastore.thrift.TokenAwareMetastoreClientFactory;
import java.util.List;

/** Accesses internals of the Hive connector. */
public final class HiveInternals {
  private static final InternalField<Iface> THRIFT_CLIENT =
      new InternalField<>(ThriftHiveMetastoreClient.class.getName(), "client", Iface.class);

  static final List<InternalMember> MEMBERS = List.of(THRIFT_CLIENT);

  private HiveInternals() {}

  /**
   * Returns the generated Thrift client beneath {@code client}, which has the calls that Trino's
   * interface lacks.
   *
   * @param client a client from a {@link TokenAwareMetastoreClientFactory}
   */
  public static Iface getThriftClient(ThriftMetastoreClient client) {
    try {
      return THRIFT_CLIENT.readValue(((FailureAwareThriftMetastoreClient) client).getDelegate());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "Cannot read %s in class %s"
              .formatted(THRIFT_CLIENT.getDescription(), THRIFT_CLIENT.className()),
          e);
    }
  }
}
