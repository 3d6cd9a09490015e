package io.nearside.presto.system;

import com.facebook.presto.spi.ConnectorSession;
import com.facebook.presto.spi.QueryId;
import com.facebook.presto.spi.security.AccessControlContext;

/**
 * Creates the context for a call to the catalog's access control. Procedures and system tables make
 * that call themselves, because Presto performs no access check for them.
 */
final class AccessControlContexts {
  private AccessControlContexts() {}

  static AccessControlContext fromSession(ConnectorSession session) {
    return new AccessControlContext(
        new QueryId(session.getQueryId()),
        session.getClientInfo(),
        session.getSource(),
        session.getWarningCollector(),
        session.getRuntimeStats());
  }
}
