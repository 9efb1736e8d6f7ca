package dev.hotlane.cli.bench;

import dev.hotlane.Hotlane;
import java.io.IOException;
import java.io.PrintWriter;

/** Runs cases on a runtime of this process, or in JVMs like it. */
record HotlaneDriver(Hotlane runtime, PrintWriter log) implements Rig.Driver {

  @Override
  public Session open(Rig rig) throws IOException {
    return Stopwatch.start(runtime, rig.fixture(), rig.plan().length());
  }

  @Override
  public Session spawn(Rig rig) throws IOException {
    return CaseServer.spawn(rig, Contender.HOTLANE, log);
  }
}
