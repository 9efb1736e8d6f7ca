package dev.hotlane.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import dev.hotlane.DType;
import dev.hotlane.Device;
import dev.hotlane.Hotlane;
import dev.hotlane.Options;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Hotlane in a {@link SystemProcess}, for one case: {@code DEVICE CASE SYSTEM}. */
final class CaseServer {
  private static final Gson GSON = new Gson();

  private CaseServer() {}

  /** Starts a JVM like this one, for the length of the session. */
  static Session spawn(Rig rig, Contender system, PrintWriter log) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(flag -> flag.startsWith("-X"))
        .forEach(command::add);
    command.addAll(
        List.of(
            // Standard output carries the replies.
            "-Xlog:disable",
            "--enable-native-access=ALL-UNNAMED",
            "--add-modules=jdk.incubator.vector",
            "-cp",
            System.getProperty("java.class.path"),
            CaseServer.class.getName(),
            rig.plan().device().toString(),
            rig.subject().toString(),
            system.toString()));
    return SystemProcess.start("Java", new ProcessBuilder(command), rig.store(), log)
        .prepareLast(rig, system);
  }

  static void main(String[] arguments) {
    Device device = Device.parse(arguments[0]);
    boolean djl = Contender.parse(arguments[2]) == Contender.HOTLANE_DJL;
    try (var gpu =
            djl ? DjlChain.runtime(device) : Hotlane.open(Options.defaults().withDevice(device));
        var store = new Store(DType.F32)) {
      reply(Map.of("version", gpu.description()));
      Fixture fixture = store.fixture(Catalog.select(List.of(arguments[1]), device).getFirst());
      serve(gpu, djl ? DjlChain.inPlaceOf(fixture) : fixture);
    } catch (IOException | RuntimeException e) {
      reply(Map.of("error", Result.Failed.of(e).reason()));
    }
  }

  private static void serve(Hotlane gpu, Fixture fixture) throws IOException {
    var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    String line = requests.readLine();
    if (line == null) {
      return;
    }
    try (Session session = Stopwatch.start(gpu, fixture, length(line))) {
      reply(Map.of("warm_up_ns", session.warmUp().toNanos()));
      while ((line = requests.readLine()) != null) {
        Session.Samples samples = session.run(length(line));
        reply(
            Map.of(
                "steps_ns",
                samples.stepNanos(),
                "busy_ns",
                samples.busyNanos(),
                "note",
                samples.note()));
      }
    }
  }

  private static Duration length(String request) {
    double seconds = GSON.fromJson(request, JsonObject.class).get("seconds").getAsDouble();
    return Duration.ofNanos((long) (seconds * 1e9));
  }

  private static void reply(Map<String, Object> fields) {
    System.out.println(GSON.toJson(fields));
  }
}
