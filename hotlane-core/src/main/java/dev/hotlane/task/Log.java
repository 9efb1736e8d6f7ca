package dev.hotlane.task;

import java.lang.System.Logger.Level;

/** The logger {@code dev.hotlane}. It is looked up only when needed, since that is slow. */
public final class Log {
  private Log() {}

  public static void warn(String message) {
    log(Level.WARNING, message);
  }

  public static void log(Level level, String message) {
    try {
      System.getLogger("dev.hotlane").log(level, message);
    } catch (RuntimeException _) {
      // A broken log handler must not stop the runtime, and there is nowhere left to report it.
    }
  }
}
