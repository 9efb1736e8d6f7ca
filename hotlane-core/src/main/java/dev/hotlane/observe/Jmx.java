package dev.hotlane.observe;

import dev.hotlane.task.Log;
import java.lang.management.ManagementFactory;
import javax.management.InstanceNotFoundException;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The only class that touches {@code java.management}, which a trimmed Java runtime may lack. */
final class Jmx {
  private static final String PREFIX = "dev.hotlane:type=Runtime,id=";

  private Jmx() {}

  /** Slow the first time. */
  static void load() {
    var _ = ManagementFactory.getPlatformMBeanServer();
  }

  /** Returns what unregisters the bean. */
  static Runnable register(long id, Object bean) {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    try {
      var name = new ObjectName(PREFIX + id);
      // Each class loader's copy of Hotlane counts from 1.
      for (int copy = 2; server.isRegistered(name); copy++) {
        name = new ObjectName(PREFIX + id + ",copy=" + copy);
      }
      ObjectName registered = server.registerMBean(bean, name).getObjectName();
      return () -> unregister(server, registered);
    } catch (JMException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void unregister(MBeanServer server, ObjectName name) {
    try {
      server.unregisterMBean(name);
    } catch (InstanceNotFoundException _) {
      // A JMX client may unregister any bean.
    } catch (JMException e) {
      Log.warn(name + " cannot be unregistered: " + e);
    }
  }
}
