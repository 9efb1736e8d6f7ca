package dev.hotlane.cli.bench;

import java.io.IOException;
import java.io.PrintWriter;

/** Gives each row a JVM of its own, since a DJL engine never lets go of its device. */
record DjlDriver(PrintWriter log) implements Rig.Driver {

  @Override
  public Session open(Rig rig) throws IOException {
    return spawn(rig);
  }

  @Override
  public Session spawn(Rig rig) throws IOException {
    return CaseServer.spawn(rig, Contender.HOTLANE_DJL, log);
  }
}
