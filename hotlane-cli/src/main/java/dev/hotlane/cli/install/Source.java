package dev.hotlane.cli.install;

import java.io.IOException;
import java.nio.file.Path;

/** A way to fetch a wheel. */
interface Source {
  /** Downloads it into the folder, unchecked, and returns the file. */
  Path fetch(Wheel wheel, Path folder) throws IOException;
}
