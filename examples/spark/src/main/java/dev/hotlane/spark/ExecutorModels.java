package dev.hotlane.spark;

import dev.hotlane.Device;
import dev.hotlane.Hotlane;
import dev.hotlane.Options;
import dev.hotlane.models.EmbeddingModel;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.resource.ResourceInformation;

/** An executor's runtimes, one for each card, and their models. All its tasks share them. */
final class ExecutorModels {
  private record Key(Device device, String model) {}

  private static final Map<Device, Hotlane> RUNTIMES = new ConcurrentHashMap<>();
  private static final Map<Key, EmbeddingModel> MODELS = new ConcurrentHashMap<>();

  private ExecutorModels() {}

  /** The model on the device of a task with these resources. It lasts as long as the executor. */
  static EmbeddingModel get(Map<String, ResourceInformation> resources, String model) {
    return MODELS.computeIfAbsent(
        new Key(device(resources), model),
        key ->
            EmbeddingModel.load(RUNTIMES.computeIfAbsent(key.device, ExecutorModels::open), model));
  }

  /** A task that was given no card takes none, since Spark may have promised it to another. */
  static Device device(Map<String, ResourceInformation> resources) {
    ResourceInformation cards = resources.get("gpu");
    if (cards == null || cards.addresses().length == 0) {
      return Device.cpu();
    }
    String address = cards.addresses()[0];
    if (!address.matches("\\d{1,4}")) {
      throw new IllegalArgumentException(
          "the discovery script must give each GPU's index as its address, not '" + address + "'");
    }
    return Device.cuda(Integer.parseInt(address));
  }

  private static Hotlane open(Device device) {
    Hotlane runtime = Hotlane.open(Options.defaults().withDevice(device));
    System.err.println("Hotlane runs on " + runtime.description());
    return runtime;
  }
}
