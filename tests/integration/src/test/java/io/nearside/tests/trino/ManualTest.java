package io.nearside.tests.trino;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Streams;
import io.nearside.tests.fixtures.QueryResult;
import io.nearside.tests.fixtures.Session;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that the manual matches the product. The CLI's tests run the manual's commands and
 * validate its rules files.
 */
@SqlTest
final class ManualTest {
  private static final Path ROOT = Path.of(System.getProperty("nearside.root"));
  private static final String PROPERTY_PATTERN = "((?:nearside|fs\\.cache)\\.[a-z-]+)";

  /** Table parameters whose names match {@link #PROPERTY_PATTERN} but are not properties. */
  private static final List<String> TAG_NAMES = List.of("nearside.cache", "nearside.last");

  private final SharedCluster cluster;
  private final Session session;
  private final String catalogName;

  ManualTest(SharedCluster cluster) {
    this.cluster = cluster;
    session = cluster.getNearside().session();
    catalogName = cluster.getNearside().catalog().name();
  }

  @Test
  void configurationListsExactlyTheCatalogProperties() throws IOException {
    String sources =
        listFiles("java-shim", ".*/src/main/.*\\.java").stream()
            .map(ManualTest::readFile)
            .collect(joining());
    String firstCells =
        String.join("", findAll("(?m)^\\|([^|]*)", readPage("reference/configuration")));
    assertThat(findAll("`" + PROPERTY_PATTERN + "`", firstCells))
        .isNotEmpty()
        .hasSameElementsAs(
            findAll('"' + PROPERTY_PATTERN + '"', sources).stream()
                .filter(name -> !TAG_NAMES.contains(name))
                .toList());
  }

  @Test
  void configurationListsExactlyTheSessionProperties() {
    List<String> delegateProperties = listSessionProperties(cluster.getReferenceCatalog().name());
    assertThat(findAll("`<catalog>\\.(\\w+)`", readPage("reference/configuration")))
        .isNotEmpty()
        .hasSameElementsAs(
            listSessionProperties(catalogName).stream()
                .filter(name -> !delegateProperties.contains(name))
                .toList());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"cache_nodes", "cache_disks", "cache_tables", "cache_advice", "cache_sizing"})
  void sqlReferenceListsEveryColumnWithItsType(String table) {
    QueryResult description = session.execute("DESCRIBE system." + table);
    assertColumnsDocumented(table, description.getColumn("Column"), description.getColumn("Type"));
    assertThat(session.execute("SELECT * FROM system." + table).columnNames())
        .isSubsetOf(findAll("`(\\w+)`", readSqlReferenceSection(table)));
  }

  @Test
  void sqlReferenceListsEveryPreloadColumnWithItsType() throws IOException {
    cluster.createTable("manual_preload", "ORC", "SELECT 1 AS id");
    String preload =
        "TABLE(%s.system.cache_preload(schema_name => '%s', table_name => 'manual_preload'))"
            .formatted(catalogName, SharedCluster.SCHEMA);
    List<String> names = session.execute("SELECT * FROM " + preload).columnNames();
    // DESCRIBE does not accept a table function.
    String typeExpressions = names.stream().map("typeof(%s)"::formatted).collect(joining(", "));
    QueryResult types = session.execute("SELECT %s FROM %s".formatted(typeExpressions, preload));
    assertColumnsDocumented("cache_preload", names, types.rows().getFirst());
  }

  @Test
  void troubleshootingHasASectionForEveryAlert() {
    assertThat(findAll("(?m)^### (Nearside\\w+)$", readPage("troubleshooting")))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(
            findAll("- alert: (\\w+)", readFile(ROOT.resolve("monitoring/alerts.yml"))));
  }

  @Test
  void everySqlExampleSucceeds() throws IOException {
    cluster.newReferenceSession().execute("CREATE SCHEMA sales");
    cluster.createTable(
        cluster.newReferenceSession().withSchema(cluster.getReferenceCatalog(), "sales"),
        "orders",
        "ORC",
        "SELECT 1 AS id, 2.5 AS total, '2027-01-03' AS dt",
        "partitioned_by = ARRAY['dt']");
    List<String> statements =
        listPages().stream()
            .flatMap(page -> findAll("(?s)```sql\n(.*?)```", readFile(page)).stream())
            .flatMap(block ->
                Splitter.on(';')
                    .trimResults()
                    .omitEmptyStrings()
                    .splitToStream(block.replaceAll("--.*", "")))
            .map(sql -> sql.replace("hive.", catalogName + ".").replace(".sf1.", ".tiny."))
            .toList();
    assertThat(statements).isNotEmpty().allSatisfy(session::execute);
  }

  @Test
  void everyRelativeLinkResolvesToAFileAndAHeading() throws IOException {
    for (Path page : listPages()) {
      for (String link : findAll("]\\(([^):]+)\\)", readFile(page))) {
        List<String> parts = Splitter.on('#').splitToList(link);
        Path target = parts.getFirst().isEmpty() ? page : page.resolveSibling(parts.getFirst());
        assertThat(target).as("%s in %s", link, page).exists();
        if (parts.size() > 1) {
          assertThat(findAll("(?m)^#+ (.*)", readFile(target)))
              .as("%s in %s", link, page)
              .map(heading ->
                  heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-'))
              .contains(parts.getLast());
        }
      }
    }
  }

  @Test
  void everySourcePathExists() throws IOException {
    String manual = listPages().stream().map(ManualTest::readFile).collect(joining());
    assertThat(findAll("`((?:native|java-shim|monitoring|it-docker)/[\\w./-]*)`", manual))
        .isNotEmpty()
        .allSatisfy(path -> assertThat(ROOT.resolve(path)).exists());
  }

  /** Asserts that the section {@code heading} has one table row for each name, with its type. */
  private static void assertColumnsDocumented(String heading, List<?> names, List<?> types) {
    List<String> expectedRows =
        Streams.zip(names.stream(), types.stream(), "`%s` | `%s`"::formatted).toList();
    assertThat(findAll("(?m)^\\| (`\\w+` \\| `[^`]+`) \\| \\S", readSqlReferenceSection(heading)))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(expectedRows);
  }

  private List<String> listSessionProperties(String catalog) {
    return session.execute("SHOW SESSION LIKE '%s.%%'".formatted(catalog)).getColumn("Name").stream()
        .map(name -> name.toString().substring(catalog.length() + 1))
        .toList();
  }

  /** Returns the text between the given heading and the next heading of any level. */
  private static String readSqlReferenceSection(String heading) {
    return String.join(
        "", findAll("(?s)\n## " + heading + "\n(.*?)(?:\n#|\\z)", readPage("reference/sql")));
  }

  private static List<Path> listPages() throws IOException {
    return Stream.concat(
            Stream.of("README.md", "CONTRIBUTING.md", "CHANGELOG.md").map(ROOT::resolve),
            listFiles("docs", ".*\\.md").stream())
        .toList();
  }

  private static String readPage(String name) {
    return readFile(ROOT.resolve("docs/" + name + ".md"));
  }

  private static List<Path> listFiles(String directory, String pathPattern) throws IOException {
    try (Stream<Path> files = Files.walk(ROOT.resolve(directory))) {
      return files.filter(file -> file.toString().matches(pathPattern)).sorted().toList();
    }
  }

  /** Returns the first capture group of every match of {@code pattern} in {@code text}. */
  private static List<String> findAll(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(match -> match.group(1)).toList();
  }

  private static String readFile(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
