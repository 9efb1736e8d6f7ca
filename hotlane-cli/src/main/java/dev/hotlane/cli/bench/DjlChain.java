package dev.hotlane.cli.bench;

import ai.djl.engine.Engine;
import ai.djl.ndarray.LazyNDArray;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Activation;
import dev.hotlane.Device;
import dev.hotlane.Hotlane;
import java.util.function.Supplier;

/** {@link Chain} in the Deep Java Library's calls, with a sub-manager for each step. */
record DjlChain(NDManager manager, NDArray x, NDArray b, NDArray c, NDArray d) implements Trial {

  /** The engine's own runtime, which stays open as long as the process. */
  static Hotlane runtime(Device device) {
    try (NDManager manager = newManager(device)) {
      return (Hotlane) ((Supplier<?>) manager).get();
    }
  }

  /** The same data and checks, with this as the work. */
  static Fixture inPlaceOf(Fixture chain) {
    return new Fixture(
        chain.baseline(), chain.parameters(), chain.data(), chain.operations(), DjlChain::prepare);
  }

  private static NDManager newManager(Device device) {
    return Engine.getEngine("Hotlane")
        .newBaseManager(device.isCuda() ? ai.djl.Device.gpu(device.index()) : ai.djl.Device.cpu());
  }

  private static Trial prepare(Hotlane gpu, Data data) {
    checkedTrial(gpu, data, Chain.REMEMBERING).close();
    return checkedTrial(gpu, data, Chain.TIMED);
  }

  private static Trial checkedTrial(Hotlane gpu, Data data, String prefix) {
    NDManager manager = newManager(gpu.device());
    return Trial.checked(
        new DjlChain(
            manager,
            manager.create(data.floats(prefix + "x")),
            manager.create(data.floats(prefix + "b")),
            manager.create(data.floats(prefix + "c")),
            manager.create(data.floats(prefix + "d"))),
        trial ->
            Precision.F32.check(
                "the chain of " + prefix + "x",
                trial.compute().toFloatArray(),
                data.floats(prefix + "expected")));
  }

  @Override
  public void step(int index) {
    try (NDArray result = compute()) {
      ((LazyNDArray) result).waitToRead();
    }
  }

  private NDArray compute() {
    try (NDManager step = manager.newSubManager()) {
      x.tempAttach(step);
      NDArray y = x;
      for (int round = 0; round < Chain.ROUNDS; round++) {
        y = Activation.sigmoid(Activation.relu(y.add(b).mul(c))).div(d);
      }
      return step.ret(y);
    }
  }

  @Override
  public void close() {
    manager.close();
  }
}
