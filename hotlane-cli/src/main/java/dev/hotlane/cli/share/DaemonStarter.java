package dev.hotlane.cli.share;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.hotlane.booking.Address;
import dev.hotlane.booking.Connection;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** Starts a daemon that outlives its starter, and leaves when it has been idle for a while. */
final class DaemonStarter {
  private static final Duration IDLE_EXIT = Duration.ofMinutes(1);
  private static final Duration POLL = Duration.ofMillis(25);

  /** NVML may take seconds to wake each card. */
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** How long a daemon that beat ours to the socket may take to listen. */
  private static final Duration RIVAL = Duration.ofMillis(500);

  private DaemonStarter() {}

  /** Returns once a daemon listens. Clients take turns here, so a crowd starts only one. */
  static void ensure(Address address) throws IOException {
    Path folder = address.stateFolder();
    try (FileChannel turn = FileChannel.open(folder.resolve("starting"), CREATE, WRITE);
        var _ = turn.lock()) {
      if (Connection.answers(address)) {
        return;
      }
      Path log = folder.resolve("log");
      Process daemon = spawn(address, log);
      long deadline = System.nanoTime() + PATIENCE.toNanos();
      while (!Connection.answers(address)) {
        long now = System.nanoTime();
        if (!daemon.isAlive()) {
          deadline = now + Math.min(deadline - now, RIVAL.toNanos());
        }
        if (now - deadline > 0 && !Connection.answers(address)) {
          throw new IOException("cannot start the daemon: " + explain(daemon, log));
        }
        LockSupport.parkNanos(POLL.toNanos());
      }
    }
  }

  private static Process spawn(Address address, Path log) throws IOException {
    String classPath =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .map(entry -> Path.of(entry).toAbsolutePath().toString())
            .collect(Collectors.joining(File.pathSeparator));
    var builder =
        new ProcessBuilder(
                "setsid",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-Xms8m",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                classPath,
                "dev.hotlane.cli.Main",
                "daemon",
                "--idle-exit=" + IDLE_EXIT.toSeconds())
            .directory(new File("/"))
            .redirectInput(new File("/dev/null"))
            .redirectOutput(log.toFile())
            .redirectErrorStream(true);
    // These are meant for the user's program, and may name a collector or a debugger's port.
    builder.environment().remove("JAVA_TOOL_OPTIONS");
    builder.environment().remove("JDK_JAVA_OPTIONS");
    builder.environment().remove(Shell.VARIABLE);
    if (address.named()) {
      builder.environment().put(Address.VARIABLE, address.socket().toString());
    }
    return builder.start();
  }

  private static String explain(Process daemon, Path log) throws IOException {
    if (daemon.isAlive()) {
      daemon.destroy();
      return "it was not listening after "
          + PATIENCE.toSeconds()
          + " s; check that nvidia-smi works";
    }
    String said =
        new String(Files.readAllBytes(log), UTF_8).replaceAll("(?m)^hotlane: ", "").strip();
    return said.isEmpty() ? "it ended with status " + daemon.exitValue() : said.replace("\n", "; ");
  }
}
