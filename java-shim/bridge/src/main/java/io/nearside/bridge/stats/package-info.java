/** System tables, JMX metrics, and the cluster statistics that the advisor uses. */
@NullMarked
package io.nearside.bridge.stats;

import org.jspecify.annotations.NullMarked;
