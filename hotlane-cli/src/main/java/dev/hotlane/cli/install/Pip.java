package dev.hotlane.cli.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The user's pip, which knows the site's mirrors, proxies and authorities. */
record Pip(String python) implements Source {

  @Override
  public Path fetch(Wheel wheel, Path folder) throws IOException {
    Process pip =
        new ProcessBuilder(
                python,
                "-m",
                "pip",
                "download",
                "--quiet",
                "--no-input",
                "--disable-pip-version-check",
                "--no-deps",
                "--only-binary=:all:",
                wheel.project() + "==" + wheel.version())
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String said = new String(pip.getInputStream().readAllBytes(), UTF_8).strip();
    String lastLine = said.substring(said.lastIndexOf('\n') + 1);
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> wheel.isAt(file.getFileName().toString()))
          .findFirst()
          .orElseThrow(() -> new IOException(lastLine));
    }
  }
}
