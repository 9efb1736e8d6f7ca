package dev.hotlane.models;

import static java.util.Objects.requireNonNull;

import dev.hotlane.DType;
import dev.hotlane.Hotlane;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Turns texts into vectors, as sentence-transformers does. Any number of threads may use it at
 * once.
 *
 * {@snippet :
 * try (var gpu = Hotlane.open();
 *     var model = EmbeddingModel.load(gpu, "sentence-transformers/all-MiniLM-L6-v2")) {
 *   float[] vector = model.embed("The sky is blue.").vector();
 * }
 * }
 */
public final class EmbeddingModel implements AutoCloseable {
  /** The most tokens in one pass, padding included, which bounds the memory. */
  private static final int PASS_TOKENS = 2048;

  private final Hotlane gpu;
  private final Tokenizer tokenizer;
  private final TextSettings settings;
  private final Encoder encoder;

  private EmbeddingModel(Hotlane gpu, Tokenizer tokenizer, TextSettings settings, Encoder encoder) {
    this.gpu = gpu;
    this.tokenizer = tokenizer;
    this.settings = settings;
    this.encoder = encoder;
  }

  /** Loads a model with {@link LoadOptions#defaults()}. */
  public static EmbeddingModel load(Hotlane gpu, String nameOrFolder) {
    return load(gpu, nameOrFolder, LoadOptions.defaults());
  }

  /**
   * Loads a model onto the runtime's device. It belongs to no scope: close it when done.
   *
   * @param nameOrFolder an existing folder, or else a name on the hub such as {@code owner/model}
   *     or {@code owner/model@revision}
   * @throws ModelException if the model cannot be fetched, is damaged or is not supported
   */
  public static EmbeddingModel load(Hotlane gpu, String nameOrFolder, LoadOptions options) {
    requireNonNull(gpu, "gpu");
    Path folder = ModelKind.EMBEDDING.locate(nameOrFolder, options.progress);
    TextSettings settings = TextSettings.read(folder, BertConfig.read(folder).context());
    Tokenizer tokenizer = Tokenizer.read(folder);
    try {
      DType dtype = options.dtype;
      return new EmbeddingModel(
          gpu,
          tokenizer,
          settings,
          dtype == null ? Encoder.load(gpu, folder) : Encoder.load(gpu, folder, dtype));
    } catch (RuntimeException | Error e) {
      tokenizer.close();
      throw e;
    }
  }

  /** The type that the encoder computes in. */
  public DType dtype() {
    return encoder.dtype();
  }

  /** The length of a vector. */
  public int dimension() {
    return encoder.dimension();
  }

  /** The length, special tokens included, to which a longer text is cut. */
  public int maxInputTokens() {
    return settings.maxTokens();
  }

  /** Embeds one text. */
  public Embedding embed(String text) {
    return embed(List.of(text)).getFirst();
  }

  /**
   * Embeds any number of texts, which is quicker than one at a time, and keeps their order.
   *
   * @throws ModelException if a text is not valid Unicode, or its vector is not finite
   */
  public List<Embedding> embed(List<String> texts) {
    List<Tokenizer.Start> starts =
        texts.stream()
            .map(text -> tokenizer.encodeStart(settings.prepare(text), maxInputTokens()))
            .toList();
    List<Integer> longestFirst =
        IntStream.range(0, starts.size())
            .boxed()
            .sorted(Comparator.comparingInt(i -> -starts.get(i).ids().size()))
            .toList();
    var results = new Embedding[starts.size()];
    for (int first = 0, end; first < results.length; first = end) {
      int longest = starts.get(longestFirst.get(first)).ids().size();
      end = first + 1;
      // Texts of like length go together, so that at most a quarter of a row is padding.
      while (end < results.length
          && (end - first + 1L) * longest <= PASS_TOKENS
          && 4 * starts.get(longestFirst.get(end)).ids().size() >= 3 * longest) {
        end++;
      }
      List<Integer> pass = longestFirst.subList(first, end);
      float[] vectors = run(pass.stream().map(starts::get).toList());
      for (int row = 0; row < pass.size(); row++) {
        Tokenizer.Start start = starts.get(pass.get(row));
        results[pass.get(row)] =
            new Embedding(
                Arrays.copyOfRange(vectors, row * dimension(), (row + 1) * dimension()),
                start.ids().size(),
                start.cut());
      }
    }
    return List.of(results);
  }

  private float[] run(List<Tokenizer.Start> pass) {
    int[][] ids =
        pass.stream()
            .map(start -> start.ids().stream().mapToInt(id -> id).toArray())
            .toArray(int[][]::new);
    try (var _ = gpu.scope()) {
      float[] vectors = encoder.embed(ids).toFloatArray();
      for (float value : vectors) {
        if (!Float.isFinite(value)) {
          throw new ModelException(
              "a vector holds %s: the weights are damaged, or overflow in %s"
                  .formatted(value, dtype()));
        }
      }
      return vectors;
    }
  }

  /** Frees the weights and the tokenizer. Closing twice is harmless. */
  @Override
  public void close() {
    encoder.close();
    tokenizer.close();
  }
}
