package dev.hotlane.models;

import dev.hotlane.HotlaneException;
import java.io.IOException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A model could not be fetched, read or prompted. The message is one line that names the cause. */
public final class ModelException extends HotlaneException {
  private static final long serialVersionUID = 1;

  private static final int KEPT = 600;

  ModelException(String message) {
    this(message, null);
  }

  ModelException(String message, @Nullable Throwable cause) {
    // Messages quote downloaded files and servers, which may hold line breaks or terminal escapes.
    super(shorten(message).replaceAll("\\p{Cc}+", " ").strip(), cause);
  }

  /** What is quoted lies in the middle, between the file and the fault. */
  private static String shorten(String message) {
    return message.length() <= 2 * KEPT
        ? message
        : message.substring(0, KEPT) + "..." + message.substring(message.length() - KEPT);
  }

  static ModelException unreadable(Path file, IOException cause) {
    return new ModelException("cannot read " + file + ": " + reason(cause), cause);
  }

  /** The JDK's message for these failures is only the name of the file or host. */
  static String reason(Throwable failure) {
    return switch (failure) {
      case NoSuchFileException _ -> "no such file";
      case AccessDeniedException e -> "permission denied for " + e.getFile();
      case ClosedByInterruptException _ -> "the thread was interrupted";
      case UnknownHostException e -> "unknown host " + e.getMessage();
      default -> Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    };
  }
}
