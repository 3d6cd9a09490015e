package io.nearside.tests.bench.results;

import static com.google.common.xml.XmlEscapers.xmlContentEscaper;

import io.nearside.tests.bench.BenchmarkResult;
import java.util.List;

/** An SVG bar chart of speedups. */
final class Chart {
  // All dimensions are in pixels.
  private static final int WIDTH = 820;
  private static final int TOP_MARGIN = 44;
  private static final int ROW_HEIGHT = 22;
  private static final int LABEL_WIDTH = 440;
  private static final int MAX_BAR_LENGTH = 330;

  private Chart() {}

  static String renderSvg(String title, List<BenchmarkResult> results) {
    double unitLength =
        MAX_BAR_LENGTH / results.stream().mapToDouble(BenchmarkResult::getSpeedup).max().orElse(1);
    StringBuilder bars = new StringBuilder();
    int y = TOP_MARGIN;
    for (BenchmarkResult result : results) {
      long barLength = Math.round(result.getSpeedup() * unitLength);
      bars.append(
          """
          <g transform="translate(%s %s)"><text x="-8" y="15" text-anchor="end">%s</text>\
          <rect y="3" width="%s" height="16" fill="#0b7285"/><text x="%s" y="15">%s×</text></g>
          """
              .formatted(
                  LABEL_WIDTH,
                  y,
                  escapeXml(result.getWorkload().getTitle()),
                  barLength,
                  Math.max(barLength, Math.round(unitLength)) + 6,
                  Math.round(result.getSpeedup() * 10) / 10.0));
      y += ROW_HEIGHT;
    }
    return """
    <svg xmlns="http://www.w3.org/2000/svg" width="%1$s" height="%2$s" role="img" font-family="sans-serif" font-size="12">
    <title>%3$s</title>
    <rect width="100%%" height="100%%" fill="#fff"/>
    <text x="50%%" y="26" text-anchor="middle" font-size="15" font-weight="bold">%3$s</text>
    %4$s<path d="M%5$s %6$sV%7$s" stroke="#d9480f" stroke-dasharray="3"/>
    <text x="%5$s" y="%7$s" dy="14" text-anchor="middle" fill="#d9480f">equal speed</text>
    </svg>
    """
        .formatted(
            WIDTH,
            y + 26,
            escapeXml(title),
            bars,
            LABEL_WIDTH + Math.round(unitLength),
            TOP_MARGIN,
            y);
  }

  private static String escapeXml(String text) {
    return xmlContentEscaper().escape(text);
  }
}
