package dev.hotlane.jit;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Compiled code on disk, in a folder that only its user can enter.
 *
 * <p>Format 1 is the folder {@code code-v1}. It holds {@code key}, 32 random bytes, and an entry
 * for each signature, named by its SHA-256: the HMAC-SHA-256 of name and code, then the code. An
 * entry that fails the check is compiled again and never loaded. The cache only saves time, so a
 * folder that is unusable, or open to others, is passed over.
 */
public final class CodeCache {
  private static final String FORMAT = "code-v1";
  private static final String SUFFIX = ".entry";
  private static final int KEY_BYTES = 32;
  private static final int TAG_BYTES = 32;
  private static final int DEFAULT_ENTRIES = 64;
  private static final long MAX_ENTRY_BYTES = 64 << 20;
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rwx------");

  private final Path root;
  private final Path folder;
  private final int maxEntries;

  public CodeCache(Path root) {
    this(root, DEFAULT_ENTRIES);
  }

  private CodeCache(Path root, int maxEntries) {
    this.root = root;
    this.maxEntries = maxEntries;
    folder = root.resolve(FORMAT);
  }

  /** The cache under {@code HOTLANE_CACHE}, or else under the user's cache folder. */
  public static CodeCache ofUser() {
    return new CodeCache(NativeLibrary.userCache());
  }

  /** A cache of the same format in a folder of this name, whose entries cannot evict these. */
  CodeCache part(String name, int entries) {
    return new CodeCache(root.resolve(name), entries);
  }

  /** The code for a signature, which must cover everything that the code depends on. */
  public byte[] get(String signature, Supplier<byte[]> compile) {
    String name = sha256(signature) + SUFFIX;
    byte[] key = key();
    byte[] code = key == null ? null : read(key, name);
    if (code == null) {
      code = compile.get();
      if (key != null) {
        write(key, name, code);
      }
    }
    return code;
  }

  static String sha256(String text) {
    try {
      byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (GeneralSecurityException e) {
      throw new LinkageError("every JDK has SHA-256", e);
    }
  }

  /** Null if the folder cannot be used or trusted. */
  private byte @Nullable [] key() {
    try {
      Files.createDirectories(root);
      try {
        Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(PRIVATE));
      } catch (FileAlreadyExistsException _) {
        // Checked below.
      }
      Path probe = Files.createTempFile(folder, "new", "");
      try {
        if (!Files.getOwner(folder).equals(Files.getOwner(probe))
            || !PRIVATE.containsAll(Files.getPosixFilePermissions(folder))) {
          return null;
        }
        Path file = folder.resolve("key");
        if (!Files.isRegularFile(file) || Files.size(file) != KEY_BYTES) {
          // If two processes get here, the entries of one merely fail the check later.
          byte[] key = new byte[KEY_BYTES];
          new SecureRandom().nextBytes(key);
          Files.move(Files.write(probe, key), file, StandardCopyOption.ATOMIC_MOVE);
        }
        byte[] key = Files.readAllBytes(file);
        return key.length == KEY_BYTES ? key : null;
      } finally {
        Files.deleteIfExists(probe);
      }
    } catch (IOException | UnsupportedOperationException e) {
      return null;
    }
  }

  private byte @Nullable [] read(byte[] key, String name) {
    try {
      Path file = folder.resolve(name);
      byte[] entry = Files.size(file) <= MAX_ENTRY_BYTES ? Files.readAllBytes(file) : new byte[0];
      if (entry.length < TAG_BYTES) {
        return null;
      }
      byte[] code = Arrays.copyOfRange(entry, TAG_BYTES, entry.length);
      if (!MessageDigest.isEqual(Arrays.copyOf(entry, TAG_BYTES), tag(key, name, code))) {
        return null;
      }
      Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
      return code;
    } catch (IOException e) {
      return null;
    }
  }

  private void write(byte[] key, String name, byte[] code) {
    byte[] entry = Arrays.copyOf(tag(key, name, code), TAG_BYTES + code.length);
    System.arraycopy(code, 0, entry, TAG_BYTES, code.length);
    try {
      Path draft = Files.createTempFile(folder, "new", "");
      try {
        Files.move(Files.write(draft, entry), folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
      evictOldest();
    } catch (IOException _) {
      // The disk may be full. The code is compiled again next time.
    }
  }

  private void evictOldest() throws IOException {
    List<Path> newestFirst;
    try (Stream<Path> files = Files.list(folder)) {
      newestFirst =
          files
              .filter(file -> file.toString().endsWith(SUFFIX))
              .map(file -> new Aged(file, file.toFile().lastModified()))
              .sorted(Comparator.comparingLong(Aged::modified).reversed())
              .map(Aged::file)
              .toList();
    }
    for (int i = maxEntries; i < newestFirst.size(); i++) {
      Files.deleteIfExists(newestFirst.get(i));
    }
  }

  private record Aged(Path file, long modified) {}

  private static byte[] tag(byte[] key, String name, byte[] code) {
    try {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key, "HmacSHA256"));
      mac.update(name.getBytes(StandardCharsets.UTF_8));
      return mac.doFinal(code);
    } catch (GeneralSecurityException e) {
      throw new LinkageError("every JDK has HmacSHA256", e);
    }
  }
}
