package io.nearside.presto.system;

import static io.nearside.presto.system.CacheSystemTable.CACHE_TABLES;
import static java.util.Collections.emptySet;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.facebook.presto.plugin.base.security.AllowAllAccessControl;
import com.facebook.presto.spi.SchemaTableName;
import com.facebook.presto.spi.connector.ConnectorAccessControl;
import com.facebook.presto.spi.security.AccessDeniedException;
import com.facebook.presto.spi.security.ConnectorIdentity;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

final class CacheTablesAccessControlTest {
  private static final Optional<Pattern> ALLOWED_USERS = Optional.of(Pattern.compile("admin"));

  enum Check {
    SELECT,
    SELECT_THROUGH_VIEW
  }

  private final ConnectorAccessControl accessControl =
      new CacheTablesAccessControl(new AllowAllAccessControl(), ALLOWED_USERS);

  @ParameterizedTest
  @EnumSource
  void onlyMatchingUserMayReadCacheTables(Check check) {
    assertThatCode(() -> runCheck(accessControl, check, "admin", CACHE_TABLES))
        .doesNotThrowAnyException();
    assertThatThrownBy(() -> runCheck(accessControl, check, "admin2", CACHE_TABLES))
        .isInstanceOf(AccessDeniedException.class)
        .hasMessageContaining("nearside.cache-tables-users");
  }

  @ParameterizedTest
  @EnumSource
  void otherTablesAreNotRestricted(Check check) {
    SchemaTableName table = new SchemaTableName("system", "cache_nodes");

    assertThatCode(() -> runCheck(accessControl, check, "alice", table)).doesNotThrowAnyException();
  }

  @ParameterizedTest
  @EnumSource
  void delegateCanStillDenyAMatchingUser(Check check) {
    // The default methods of the interface deny everything.
    ConnectorAccessControl denyAll =
        new CacheTablesAccessControl(new ConnectorAccessControl() {}, ALLOWED_USERS);

    assertThatThrownBy(() -> runCheck(denyAll, check, "admin", CACHE_TABLES))
        .isInstanceOf(AccessDeniedException.class);
  }

  private static void runCheck(
      ConnectorAccessControl accessControl, Check check, String user, SchemaTableName table) {
    ConnectorIdentity identity = new ConnectorIdentity(user, Optional.empty(), Optional.empty());
    if (check == Check.SELECT) {
      accessControl.checkCanSelectFromColumns(null, identity, null, table, emptySet());
    } else {
      accessControl.checkCanCreateViewWithSelectFromColumns(
          null, identity, null, table, emptySet());
    }
  }
}
