package dev.hotlane.cli;

import dev.hotlane.Hotlane;
import dev.hotlane.cli.option.DTypeOption;
import dev.hotlane.cli.option.DeviceOption;
import dev.hotlane.cli.option.TraceOption;
import dev.hotlane.models.GenerationOptions;
import dev.hotlane.models.LanguageModel;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that {@code generate} and {@code chat} share: which model, and how it chooses. */
final class ModelOptions {
  @Option(
      names = "--model",
      paramLabel = "NAME|FOLDER",
      description = "A Hugging Face model, or a folder. Default: ${DEFAULT-VALUE}.")
  String model = "HuggingFaceTB/SmolLM2-135M-Instruct";

  @Mixin DeviceOption device = new DeviceOption();

  @Mixin DTypeOption dtype = new DTypeOption();

  @Option(
      names = "--max-tokens",
      paramLabel = "N",
      description = "The most new tokens. Default: ${DEFAULT-VALUE}.")
  int maxTokens = 256;

  @Option(
      names = "--temperature",
      paramLabel = "T",
      description = "Sample at this temperature. Default: 0, greedy.")
  double temperature;

  @Option(
      names = "--top-k",
      paramLabel = "K",
      description = "Sample among the K likeliest tokens only.")
  int topK;

  @Option(
      names = "--top-p",
      paramLabel = "P",
      description = "Sample among the likeliest tokens that add up to P only.")
  double topP = 1;

  @Option(names = "--seed", paramLabel = "N", description = "Make sampling repeatable.")
  @Nullable Long seed;

  @Option(
      names = "--stop",
      paramLabel = "TEXT",
      description = "End just before this text. May be repeated.")
  String[] stops = {};

  @Mixin TraceOption trace = new TraceOption();

  GenerationOptions generation(Terminal terminal) {
    GenerationOptions options =
        GenerationOptions.defaults()
            .withMaxTokens(maxTokens)
            .withTemperature(temperature)
            .withTopK(topK)
            .withTopP(topP)
            .withStopStrings(stops)
            // Nobody is left to read, as after `| head`.
            .withCancellation(terminal.out()::checkError);
    return seed == null ? options : options.withSeed(seed);
  }

  LanguageModel load(Hotlane gpu, Terminal terminal) {
    try (var bar = new ProgressBar(terminal.err(), terminal.redraws())) {
      return LanguageModel.load(gpu, model, dtype.loadOptions().withProgress(bar));
    }
  }
}
