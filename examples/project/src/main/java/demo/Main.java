package demo;

import ai.djl.ndarray.NDManager;
import dev.hotlane.Hotlane;
import dev.hotlane.models.GenerationOptions;
import dev.hotlane.models.LanguageModel;

/** Uses each of Hotlane's three libraries. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    try (var gpu = Hotlane.open();
        var _ = gpu.scope();
        var model = LanguageModel.load(gpu, "HuggingFaceTB/SmolLM2-135M-Instruct")) {
      IO.println("Running on " + gpu.description());
      IO.println("Sum: " + gpu.tensor(new float[] {1, 2, 3}).mul(2).sum().toFloat());
      var options = GenerationOptions.defaults().withMaxTokens(8);
      IO.println(model.generate("What is the capital of France?", options).text());
    }
    try (NDManager manager = NDManager.newBaseManager()) {
      IO.println(manager.getEngine().getEngineName() + ": " + manager.arange(5f).sum().getFloat());
    }
  }
}
