package dev.hotlane;

import org.jspecify.annotations.Nullable;

/**
 * A failure of the device, the driver, a queued operation or a model. Wrong arguments are not
 * reported this way: they throw {@link IllegalArgumentException} at the call.
 */
public class HotlaneException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** An exception whose message names the cause. */
  public HotlaneException(String message) {
    super(message);
  }

  /** An exception that another one led to. */
  public HotlaneException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
