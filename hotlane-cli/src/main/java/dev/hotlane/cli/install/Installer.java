package dev.hotlane.cli.install;

import dev.hotlane.jit.NativeLibrary;
import dev.hotlane.models.DownloadListener;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Puts NVRTC and nvJitLink where {@link NativeLibrary} looks first: both, whole, or nothing. */
public final class Installer {
  private static final String NVIDIAS_INDEX = "https://pypi.nvidia.com";
  private static final String INDEX_VARIABLE = "PIP_INDEX_URL";

  /** The libraries and the licence, without NVRTC's second, {@code .alt} build. */
  private static final Pattern WANTED =
      Pattern.compile(".*/(lib[\\w-]+\\.so[\\d.]*|License\\.txt)");

  private final Path root;
  private final Source index;
  private final Source pip;
  private final PrintWriter log;

  Installer(Path root, Source index, Source pip, PrintWriter log) {
    this.root = root;
    this.index = index;
    this.pip = pip;
    this.log = log;
  }

  /** Installs into the user's cache for a major version of CUDA, and returns the folder. */
  public static Path install(
      int major, Map<String, String> environment, DownloadListener progress, PrintWriter log)
      throws IOException {
    if (!environment.getOrDefault(NativeLibrary.FOLDERS_VARIABLE, "").isBlank()) {
      throw new IOException(
          NativeLibrary.FOLDERS_VARIABLE
              + " is set, so nothing in the cache would be used; unset it and try again");
    }
    List<Wheel> wheels =
        Wheel.of(major, System.getProperty("os.name"), System.getProperty("os.arch"));
    String chosen = environment.getOrDefault(INDEX_VARIABLE, "").strip();
    Index index = Index.at(chosen.isEmpty() ? NVIDIAS_INDEX : chosen, progress);
    return new Installer(NativeLibrary.installRoot(), index, new Pip("python3"), log)
        .install(major, wheels);
  }

  Path install(int major, List<Wheel> wheels) throws IOException {
    Path target = root.resolve(Integer.toString(major));
    Path draft = root.resolve("incomplete");
    Files.createDirectories(
        root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    if (!NativeLibrary.isTrusted(root)) {
      throw new IOException(
          "others can write to %s, so no library would be loaded from it; remove it, or set HOTLANE_CACHE"
              .formatted(root));
    }
    try (var lock =
            FileChannel.open(
                root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        var _ = lock.lock()) {
      delete(draft); // From a run that was killed.
      try {
        Path unpacked = Files.createDirectories(draft.resolve("unpacked"));
        for (Wheel wheel : wheels) {
          unpack(wheel, checked(wheel, fetch(wheel, draft)), unpacked);
        }
        delete(target);
        return Files.move(unpacked, target, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        delete(draft);
      }
    }
  }

  private Path fetch(Wheel wheel, Path folder) throws IOException {
    try {
      return index.fetch(wheel, folder);
    } catch (IOException direct) {
      log.println("Trying pip for " + wheel);
      try {
        return pip.fetch(wheel, folder);
      } catch (IOException e) {
        throw new IOException(
            "%s, nor with pip (%s); try again, or set %s to a mirror"
                .formatted(direct.getMessage(), e.getMessage(), INDEX_VARIABLE),
            direct);
      }
    }
  }

  private static Path checked(Wheel wheel, Path file) throws IOException {
    MessageDigest digest;
    try {
      digest = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new LinkageError("every JDK has SHA-256", e);
    }
    try (var sink = new DigestOutputStream(OutputStream.nullOutputStream(), digest)) {
      Files.copy(file, sink);
    }
    if (!HexFormat.of().formatHex(digest.digest()).equals(wheel.sha256())) {
      throw new IOException(
          "what arrived as %s is not NVIDIA's file: its SHA-256 differs. Nothing was installed"
              .formatted(wheel));
    }
    return file;
  }

  private static void unpack(Wheel wheel, Path file, Path folder) throws IOException {
    try (var zip = new ZipFile(file.toFile())) {
      for (ZipEntry entry : zip.stream().toList()) {
        Matcher wanted = WANTED.matcher(entry.getName());
        if (wanted.matches()) {
          String name = wanted.group(1).replace("License", wheel.project() + "-License");
          try (InputStream in = zip.getInputStream(entry)) {
            Files.copy(in, folder.resolve(name), StandardCopyOption.REPLACE_EXISTING);
          }
        }
      }
    }
  }

  private static void delete(Path folder) throws IOException {
    if (Files.exists(folder)) {
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
  }
}
