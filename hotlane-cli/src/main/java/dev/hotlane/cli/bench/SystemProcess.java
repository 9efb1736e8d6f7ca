package dev.hotlane.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A process that measures one system's cases in turn, so that it starts once for all of them. It
 * ends at its first failure. The baselines' {@code __main__} module describes the protocol.
 */
final class SystemProcess implements AutoCloseable {
  private static final Duration START_LIMIT = Duration.ofMinutes(3);
  private static final Duration STOP_LIMIT = Duration.ofSeconds(3);
  private static final int LOG_TAIL_LINES = 25;
  private static final Gson GSON = new Gson();

  private final String name;
  private final Process process;
  private final Writer requests;
  private final BufferedReader replies;
  private final Path errors;
  private final PrintWriter log;
  private final Thread stopAtExit = new Thread(this::stop);
  private String version = "";

  /** Starts the process, and waits until it has the device. */
  static SystemProcess start(String name, ProcessBuilder command, Store store, PrintWriter log)
      throws IOException {
    var started = new SystemProcess(name, command, store.newFolder().resolve("errors"), log);
    try {
      started.version = started.reply(START_LIMIT).get("version").getAsString();
      return started;
    } catch (IOException e) {
      started.close();
      throw e;
    }
  }

  private SystemProcess(String name, ProcessBuilder command, Path errors, PrintWriter log)
      throws IOException {
    this.name = name;
    this.errors = errors;
    this.log = log;
    process = command.redirectError(errors.toFile()).start();
    requests = process.outputWriter(UTF_8);
    replies = process.inputReader(UTF_8);
    Runtime.getRuntime().addShutdownHook(stopAtExit);
  }

  String version() {
    return version;
  }

  boolean isAlive() {
    return process.isAlive();
  }

  /** Prepares a case, in place of the one before. */
  Session prepare(Rig rig, Contender system) throws IOException {
    return prepare(rig, system, () -> {});
  }

  private Session prepare(Rig rig, Contender system, Runnable closer) throws IOException {
    Duration limit = rig.plan().limit(rig.subject(), system);
    Map<String, Object> request =
        Map.of(
            "workload", rig.fixture().baseline(),
            "folder", rig.store().files(rig.subject()).toString(),
            "parameters", rig.fixture().parameters(),
            "seconds", rig.plan().length().toNanos() / 1e9);
    Duration warmUp = Duration.ofNanos(ask(request, limit).get("warm_up_ns").getAsLong());
    return new Session() {
      @Override
      public Duration warmUp() {
        return warmUp;
      }

      @Override
      public Samples run(Duration length) throws IOException {
        JsonObject reply = ask(Map.of("seconds", length.toNanos() / 1e9), limit.plus(length));
        long[] steps = GSON.fromJson(reply.get("steps_ns"), long[].class);
        String note = reply.has("note") ? reply.get("note").getAsString() : "";
        return new Samples(steps, reply.get("busy_ns").getAsLong(), note);
      }

      @Override
      public void close() {
        closer.run();
      }
    };
  }

  /** Prepares a case whose session takes the process with it. */
  Session prepareLast(Rig rig, Contender system) throws IOException {
    try {
      return prepare(rig, system, this::close);
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** After a failure, logs the last lines that the process printed, which show where it was. */
  private JsonObject ask(Map<String, Object> request, Duration limit) throws IOException {
    try {
      requests.write(GSON.toJson(request) + "\n");
      requests.flush();
      return reply(limit);
    } catch (IOException e) {
      stop();
      List<String> lines = new String(Files.readAllBytes(errors), UTF_8).lines().toList();
      lines.stream()
          .skip(Math.max(0, lines.size() - LOG_TAIL_LINES))
          .forEach(line -> log.println("  | " + line));
      throw e;
    }
  }

  private JsonObject reply(Duration limit) throws IOException {
    var line = new FutureTask<>(replies::readLine);
    Thread.ofPlatform().daemon().start(line);
    try {
      JsonObject reply =
          GSON.fromJson(line.get(limit.toMillis(), TimeUnit.MILLISECONDS), JsonObject.class);
      if (reply == null) {
        throw new IOException(
            process.waitFor(STOP_LIMIT)
                ? name + " ended with status " + process.exitValue()
                : name + " closed its output");
      }
      if (reply.has("error")) {
        throw new IOException(reply.get("error").getAsString());
      }
      return reply;
    } catch (TimeoutException e) {
      throw new IOException("no result within " + limit.toSeconds() + " s", e);
    } catch (ExecutionException | JsonParseException e) {
      throw new IOException("unreadable reply from " + name + ": " + e.getMessage(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
  }

  @Override
  public void close() {
    stop();
    try {
      Runtime.getRuntime().removeShutdownHook(stopAtExit);
    } catch (IllegalStateException _) {
      // The JVM is already exiting, and runs the hook.
    }
  }

  /** Ends the process and its compilers, and waits, so that the next system has the card alone. */
  private void stop() {
    List<ProcessHandle> compilers = process.descendants().toList();
    process.toHandle().destroy();
    try {
      if (!process.waitFor(STOP_LIMIT)) {
        process.destroyForcibly().waitFor(STOP_LIMIT);
      }
    } catch (InterruptedException e) {
      process.destroyForcibly();
      Thread.currentThread().interrupt();
    }
    compilers.forEach(ProcessHandle::destroyForcibly);
  }
}
