package dev.hotlane.cli.option;

import dev.hotlane.Hotlane;
import dev.hotlane.Trace;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** {@code --trace}. */
public final class TraceOption {
  /** A trace under way, or nothing. */
  public interface Recording extends AutoCloseable {
    @Override
    void close();
  }

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      converter = Converter.class,
      description = "Write a timeline of the tasks, for Perfetto.")
  @Nullable Path file;

  public boolean isGiven() {
    return file != null;
  }

  /** Refuses a trace that would take the place of another of the command's files. */
  public void requireApartFrom(@Nullable Path other, String role) throws IOException {
    if (file == null || other == null) {
      return;
    }
    boolean same =
        (Files.exists(file) && Files.exists(other))
            ? (Files.isRegularFile(file) && Files.isSameFile(file, other))
            : file.toAbsolutePath().normalize().equals(other.toAbsolutePath().normalize());
    if (same) {
      throw new IllegalArgumentException(file + " is the " + role + ", so it cannot be the trace");
    }
  }

  /** Starts the trace, if one was asked for. Closing it says what was written. */
  public Recording start(Hotlane gpu, PrintWriter err) {
    if (file == null) {
      return () -> {};
    }
    Trace trace = gpu.trace(file);
    return () -> {
      trace.close();
      err.println(
          "Traced %s records to %s; %s dropped".formatted(trace.records(), file, trace.dropped()));
    };
  }

  /** Refuses a bad path before any slow loading, and without touching a file that is there. */
  static final class Converter implements ITypeConverter<Path> {
    @Override
    public Path convert(String value) {
      Path file = new JsonFile().convert(value);
      Path folder = file.toAbsolutePath().getParent();
      if (folder == null || Files.isDirectory(file)) {
        throw new TypeConversionException("'" + value + "' is a folder");
      }
      if (!Files.isDirectory(folder)) {
        throw new TypeConversionException("there is no folder " + folder);
      }
      if (!Files.isWritable(Files.exists(file) ? file : folder)) {
        throw new TypeConversionException("'" + value + "' cannot be written");
      }
      return file;
    }
  }
}
