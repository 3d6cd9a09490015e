package io.nearside.bridge.stats;

import static java.util.stream.Collectors.toList;

import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.ReflectionException;

/** Exports one catalog's metrics on this node through JMX. The constructor registers the bean. */
public final class CacheMBean implements DynamicMBean, AutoCloseable {
  private static final Logger LOG = Logger.getLogger("io.nearside");

  private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();
  private final Supplier<Map<String, Long>> statisticsSupplier;
  private final String name;

  /**
   * Identifies this instance. A dropped catalog may shut down after a new catalog with the same
   * name has started, and must not unregister the new catalog's bean.
   */
  private final String description = "Nearside's counters, instance " + UUID.randomUUID();

  public CacheMBean(String catalogName, Supplier<Map<String, Long>> statisticsSupplier) {
    this.statisticsSupplier = statisticsSupplier;
    boolean isValidUnquoted = catalogName.matches("[^,=:\"*?\n]*");
    name =
        "nearside:type=Cache,name="
            + (isValidUnquoted ? catalogName : ObjectName.quote(catalogName));
    replaceBean(anyDescription -> true, Optional.of(this));
  }

  @Override
  public Object getAttribute(String attribute) throws AttributeNotFoundException {
    return Optional.ofNullable(statisticsSupplier.get().get(attribute))
        .orElseThrow(() -> new AttributeNotFoundException(attribute));
  }

  @Override
  public AttributeList getAttributes(String[] attributes) {
    Map<String, Long> values = statisticsSupplier.get();
    return new AttributeList(
        Arrays.stream(attributes)
            .filter(values::containsKey)
            .map(attribute -> new Attribute(attribute, values.get(attribute)))
            .collect(toList()));
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    MBeanAttributeInfo[] attributes =
        statisticsSupplier.get().keySet().stream()
            .map(attribute ->
                new MBeanAttributeInfo(
                    attribute,
                    "long",
                    "See the column of this name in system.cache_nodes",
                    true,
                    false,
                    false))
            .toArray(MBeanAttributeInfo[]::new);
    return new MBeanInfo(getClass().getName(), description, attributes, null, null, null);
  }

  @Override
  public void setAttribute(Attribute attribute) throws AttributeNotFoundException {
    throw new AttributeNotFoundException("Attribute " + attribute.getName() + " is read-only");
  }

  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    return new AttributeList();
  }

  @Override
  public Object invoke(String action, Object[] arguments, String[] signature)
      throws ReflectionException {
    throw new ReflectionException(new NoSuchMethodException(action));
  }

  @Override
  public void close() {
    replaceBean(description::equals, Optional.empty());
  }

  /**
   * Unregisters the bean with this name if {@code shouldUnregister} accepts its description, and
   * then registers {@code replacement}.
   */
  private void replaceBean(Predicate<String> shouldUnregister, Optional<CacheMBean> replacement) {
    try {
      ObjectName objectName = new ObjectName(name);
      synchronized (server) {
        if (server.isRegistered(objectName)
            && shouldUnregister.test(server.getMBeanInfo(objectName).getDescription())) {
          server.unregisterMBean(objectName);
        }
        if (replacement.isPresent()) {
          server.registerMBean(replacement.get(), objectName);
        }
      }
    } catch (JMException e) {
      LOG.log(Level.WARNING, "Cannot update " + name + " in JMX", e);
    }
  }
}
