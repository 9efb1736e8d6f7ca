package dev.hotlane.cli.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.jit.NativeLibrary;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InstallerTest {
  private static final String LINKER = "/files/the_linker-13.0-py3-none-manylinux1_x86_64.whl";
  private static final PrintWriter SILENT = new PrintWriter(Writer.nullWriter());

  @TempDir Path folder;
  @AutoClose MockIndex index;

  private final List<Wheel> wheels = new ArrayList<>();
  private final List<String> finished = new ArrayList<>();
  private Path root;

  @BeforeEach
  void publish() throws Exception {
    root = folder.resolve("a cache/cuda-v1");
    index = new MockIndex();
    publish("the-compiler", "x/lib/libc.so.13", "x/lib/libc.alt.so.13", "x/lib/libc-more.so.13.0");
    publish("the-linker", "../../libl.so.13", "x/include/l.h", "x.dist-info/License.txt");
  }

  @Test
  void installsTheLibrariesWhereTheyAreLookedFor() throws IOException {
    Files.createDirectories(root.resolve("incomplete/unpacked/left by a killed run"));
    Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwx------"));
    Path installed = install("", "false");
    assertThat(NativeLibrary.installedUnder(root)).containsExactly(installed);
    assertThat(installed.toFile().list())
        .containsExactlyInAnyOrder(
            "libc.so.13", "libc-more.so.13.0", "libl.so.13", "the-linker-License.txt");
    assertThat(root.toFile().list()).containsExactlyInAnyOrder("13", "lock");
    assertThat(finished).containsExactly("the-compiler 13.0", "the-linker 13.0");

    Files.writeString(installed.resolve("libc.so.13"), "damaged");
    assertThat(install("", "false").resolve("libc.so.13")).hasContent("x/lib/libc.so.13");
  }

  @ParameterizedTest
  @CsvSource({
    "tampered, SHA-256 differs",
    "cut, EOF",
    "gone, HTTP status 404",
    "unlisted, lists no such file for x86_64",
    "local, links to a file: address"
  })
  void aFailureNamesItsCauseAndInstallsNothing(String fault, String cause) {
    String page = "/simple/the-linker/";
    switch (fault) {
      case "tampered" -> index.files.get(LINKER)[40] ^= 1;
      case "cut" -> index.broken = LINKER;
      case "gone" -> index.files.remove(LINKER);
      case "unlisted" -> index.files.put(page, "<html>Sign in</html>".getBytes(UTF_8));
      default -> index.files.put(page, ("<a href='file:" + LINKER + "'>").getBytes(UTF_8));
    }
    assertThatThrownBy(() -> install("me:secret@", "false"))
        .hasMessageContainingAll("the-linker 13.0", cause)
        .hasMessageNotContaining("secret");
    assertThat(root.toFile().list()).containsExactly("lock");
  }

  @Test
  void aPasswordGoesToTheIndexAlone() throws IOException {
    try (var other = new MockIndex()) {
      other.files.putAll(index.files);
      String link = "<a href='http://" + other.host() + LINKER + "'>";
      index.files.put("/simple/the-linker/", link.getBytes(UTF_8));
      install("me:secret@", "false");
      assertThat(index.headers).contains("Authorization: Basic bWU6c2VjcmV0");
      assertThat(other.headers).isNotEmpty().noneMatch(line -> line.startsWith("Authorization"));
    }
  }

  @Test
  void pipFetchesWhatTheIndexCannot() throws IOException {
    Path wheel =
        Files.write(folder.resolve(Path.of(LINKER).getFileName()), index.files.remove(LINKER));
    Path python = folder.resolve("python");
    Files.writeString(python, "#!/bin/sh\ncase $* in *the-linker==13.0) cp " + wheel + " .; esac");
    Files.setPosixFilePermissions(python, PosixFilePermissions.fromString("rwx------"));
    assertThat(install("", python.toString()).resolve("libl.so.13")).exists();
  }

  @Test
  void aCacheThatOthersCanWriteIsNeitherFilledNorUsed() throws IOException {
    install("", "false");
    Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwxrwxrwx"));
    assertThat(NativeLibrary.installedUnder(root)).isEmpty();
    assertThatThrownBy(() -> install("", "false")).hasMessageContaining("others can write");
  }

  @Test
  void whatCannotWorkIsRefusedBeforeAnyDownload() {
    var environment =
        Map.of("HOTLANE_CUDA_LIBS", "/elsewhere", "PIP_INDEX_URL", "http://" + index.host());
    assertThatThrownBy(() -> Installer.install(13, environment, (_, _, _) -> {}, SILENT))
        .hasMessageContaining("HOTLANE_CUDA_LIBS is set");
    assertThatThrownBy(() -> Index.at("me:secret@ nonsense", (_, _, _) -> {}))
        .hasMessageContaining("http[s]://host")
        .hasMessageNotContaining("secret");
    assertThatThrownBy(() -> Wheel.of(13, "Mac OS X", "aarch64")).hasMessageContaining("Linux");
    assertThat(index.headers).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"12, amd64", "13, amd64", "12, aarch64", "13, aarch64"})
  void everyDriverGetsACompilerAndALinkerOfOneVersion(int major, String cpu) throws IOException {
    List<Wheel> pair = Wheel.of(major, "Linux", cpu);
    assertThat(pair).hasSize(2);
    assertThat(pair.getFirst().version()).startsWith(major + ".").isEqualTo(pair.get(1).version());
  }

  private Path install(String login, String python) throws IOException {
    Index source =
        Index.at(
            "http://" + login + index.host() + "/simple",
            (name, bytes, total) -> finished.addAll(bytes == total ? List.of(name) : List.of()));
    return new Installer(root, source, new Pip(python), SILENT).install(13, wheels);
  }

  /** Each entry holds its own name. The page lists other platforms and versions first. */
  private void publish(String project, String... entries) throws Exception {
    var bytes = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(bytes)) {
      for (String entry : entries) {
        zip.putNextEntry(new ZipEntry(entry));
        zip.write(entry.getBytes(UTF_8));
      }
    }
    byte[] hash = MessageDigest.getInstance("SHA-256").digest(bytes.toByteArray());
    wheels.add(new Wheel(project, "13.0", "x86_64", HexFormat.of().formatHex(hash)));
    String stem = "/files/" + project.replace('-', '_');
    String page =
        """
        <a href="../..STEM-13.0-py3-none-win_amd64.whl">
        <a href="../..STEM-13.0-py3-none-manylinux1_aarch64.whl">
        <a href="../..STEM-13.0.1-py3-none-manylinux1_x86_64.whl">
        <a href="../..STEM-13.0-py3-none-manylinux1_x86_64.whl#sha256=0">
        """;
    index.files.put("/simple/" + project + "/", page.replace("STEM", stem).getBytes(UTF_8));
    index.files.put(stem + "-13.0-py3-none-manylinux1_x86_64.whl", bytes.toByteArray());
  }
}
