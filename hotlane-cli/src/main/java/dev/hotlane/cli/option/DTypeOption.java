package dev.hotlane.cli.option;

import dev.hotlane.models.LoadOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --dtype}, for the commands that load a checkpoint. */
public final class DTypeOption {
  @Option(
      names = "--dtype",
      paramLabel = FloatType.LABEL,
      description = "Default: the checkpoint's own type on a GPU, f32 on the CPU.")
  @Nullable FloatType dtype;

  /** The default options, with the type if one was named. */
  public LoadOptions loadOptions() {
    return dtype == null ? LoadOptions.defaults() : LoadOptions.defaults().withDType(dtype.dtype());
  }
}
