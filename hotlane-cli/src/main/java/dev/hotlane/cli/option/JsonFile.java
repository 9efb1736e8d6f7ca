package dev.hotlane.cli.option;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * The file of an option that writes JSON. Such an option is easily taken for a switch, and then
 * names the user's input. So a file is replaced only if its name or its start shows JSON.
 */
public final class JsonFile implements ITypeConverter<Path> {
  /** An empty file, or the start of an array of objects. */
  private static final Pattern EARLIER_OUTPUT = Pattern.compile("\\z|\\[\\s*(]\\s*\\z|\\{\\s*\")");

  @Override
  public Path convert(String value) {
    Path file = Path.of(value);
    if (Files.isRegularFile(file)
        && !value.toLowerCase(Locale.ROOT).endsWith(".json")
        && !isEarlierOutput(file)) {
      throw new TypeConversionException(
          "it names a file to write, and '" + value + "' holds something else");
    }
    return file;
  }

  private static boolean isEarlierOutput(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return EARLIER_OUTPUT.matcher(new String(in.readNBytes(32), ISO_8859_1)).lookingAt();
    } catch (IOException _) {
      return false;
    }
  }
}
