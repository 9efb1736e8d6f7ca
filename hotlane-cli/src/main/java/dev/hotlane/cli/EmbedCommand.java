package dev.hotlane.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hotlane.Hotlane;
import dev.hotlane.cli.option.DTypeOption;
import dev.hotlane.cli.option.DeviceOption;
import dev.hotlane.cli.option.TraceOption;
import dev.hotlane.models.Embedding;
import dev.hotlane.models.EmbeddingModel;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** {@code hotlane embed}. */
@Command(
    name = "embed",
    description = "Turn each line of a text into a vector.",
    sortOptions = false)
final class EmbedCommand implements Callable<Integer> {
  /** Enough lines to find some of like length among them, and few enough to show progress. */
  private static final int WINDOW_LINES = 128;

  private static final int WINDOW_CHARACTERS = 1 << 20;

  @Parameters(
      arity = "0..1",
      paramLabel = "FILE",
      description = "One text a line; blank lines are skipped. Default, or -: standard input.")
  @Nullable Path file;

  @Option(
      names = "--model",
      paramLabel = "NAME|FOLDER",
      description = "A Hugging Face model, or a folder. Default: ${DEFAULT-VALUE}.")
  String model = "sentence-transformers/all-MiniLM-L6-v2";

  @Option(
      names = "--json",
      description = "Print {\"text\", \"embedding\"} for each line, and write no file.")
  boolean json;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "A .npy or .safetensors file. Default: FILE with .npy, or embeddings.npy.")
  @Nullable Path output;

  @Option(
      names = "--encoding",
      paramLabel = "NAME",
      converter = Encoding.class,
      description = "For input with no byte-order mark, such as windows-1252. Default: UTF-8.")
  Charset encoding = UTF_8;

  @Mixin DeviceOption device = new DeviceOption();

  @Mixin DTypeOption dtype = new DTypeOption();

  @Mixin TraceOption trace = new TraceOption();

  private final Terminal terminal;
  private long texts;
  private long cut;

  EmbedCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Path source = file == null || file.toString().equals("-") ? null : file;
    Path target = target(source);
    trace.requireApartFrom(source, "input");
    trace.requireApartFrom(target, "output");
    try (TextLines lines =
            source == null
                ? TextLines.of(terminal.in(), encoding)
                : TextLines.of(source, encoding);
        Hotlane gpu = device.open();
        EmbeddingModel loaded = load(gpu);
        var _ = trace.start(gpu, terminal.err());
        VectorSink sink =
            target == null
                ? new JsonVectors(terminal.out())
                : new VectorFile(target, loaded.dimension())) {
      terminal.err().println("Using %s, in %s".formatted(gpu.description(), loaded.dtype()));
      if (source == null && terminal.typedIn()) {
        terminal.err().println("Type one text a line, then press Ctrl-D.");
      }
      try (var progress = new EmbedProgress(terminal, lines, System::nanoTime)) {
        embedAll(lines, loaded, sink, progress);
      }
      sink.finish();
      terminal
          .err()
          .println(
              "Embedded %s text%s in %s dimensions%s%s"
                  .formatted(
                      texts,
                      texts == 1 ? "" : "s",
                      loaded.dimension(),
                      target == null ? "" : " to " + target,
                      cut == 0
                          ? ""
                          : "; %s cut to %s tokens".formatted(cut, loaded.maxInputTokens())));
    }
    return 0;
  }

  private void embedAll(
      TextLines lines, EmbeddingModel loaded, VectorSink sink, EmbedProgress progress)
      throws IOException {
    // A program at the other end of a pipe may wait for each answer before it sends more.
    boolean answersPromptly = json && lines.size() < 0;
    while (true) {
      List<TextLines.Line> window = lines.read(WINDOW_LINES, WINDOW_CHARACTERS, answersPromptly);
      if (window.isEmpty()) {
        return;
      }
      List<Embedding> embeddings = loaded.embed(window.stream().map(TextLines.Line::text).toList());
      for (int i = 0; i < window.size(); i++) {
        if (embeddings.get(i).truncated()) {
          cut++;
          progress.note(
              "Line %s is cut to the model's %s tokens"
                  .formatted(window.get(i).number(), loaded.maxInputTokens()));
        }
        sink.add(window.get(i).text(), embeddings.get(i).vector());
      }
      texts += window.size();
      progress.show(texts);
    }
  }

  /** The file to write, if any. It is checked here, before the slow work. */
  private @Nullable Path target(@Nullable Path source) throws IOException {
    if (json) {
      if (output != null) {
        throw new IllegalArgumentException(
            "--json prints to standard output, so it takes no --output");
      }
      return null;
    }
    Path target = output;
    if (target == null) {
      target =
          source == null || !Files.isRegularFile(source) || source.startsWith("/dev")
              ? Path.of("embeddings.npy")
              : source.resolveSibling(
                  String.valueOf(source.getFileName()).replaceFirst("(?<=.)\\.[^.]*$", "")
                      + ".npy");
      if (Files.exists(target)) {
        throw new IllegalArgumentException(
            target + " exists; to replace it, name it with --output");
      }
    }
    if (source != null
        && Files.exists(source)
        && Files.exists(target)
        && Files.isSameFile(source, target)) {
      throw new IllegalArgumentException(target + " is the input, so it cannot be the output");
    }
    VectorFile.check(target);
    return target;
  }

  private EmbeddingModel load(Hotlane gpu) {
    try (var bar = new ProgressBar(terminal.err(), terminal.redraws())) {
      return EmbeddingModel.load(gpu, model, dtype.loadOptions().withProgress(bar));
    }
  }

  static final class Encoding implements ITypeConverter<Charset> {
    @Override
    public Charset convert(String name) {
      Charset charset = Charset.forName(name, null);
      if (charset == null) {
        throw new TypeConversionException("no encoding is named '" + name + "'");
      }
      return charset;
    }
  }
}
