package dev.hotlane.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.Hotlane;
import dev.hotlane.cli.Outcome;
import org.junit.jupiter.api.Test;

class DjlChainTest {
  @Test
  void itsRowIsTimedAndItsStepsAreRealWork() {
    Outcome outcome =
        Outcome.of(
            "bench",
            "chain/1024",
            "--only=hotlane-djl",
            "--seconds=0.001",
            "--device=" + Outcome.DEVICE);
    assertThat(outcome.succeeded().out())
        .containsPattern("chain/1024 +hotlane-djl +[\\d,.]+ .* [1-9][\\d.]* tasks a step");
  }

  @Test
  void aWrongResultIsRefusedAndStepsLeaveNothing() {
    Hotlane gpu = DjlChain.runtime(SmallCases.DEVICE);
    Fixture fixture = DjlChain.inPlaceOf(Chain.fixture(64));
    assertThat(SmallCases.spoiled(fixture.data()))
        .isNotEmpty()
        .allSatisfy(data ->
            assertThatThrownBy(() -> fixture.work().prepare(gpu, data))
                .hasMessageContaining("the chain of"));
    try (Trial trial = fixture.prepare(gpu)) {
      trial.pass(_ -> {});
      // The four operands, and the result that was checked.
      assertThat(((DjlChain) trial).manager().getManagedArrays()).hasSize(5);
    }
    gpu.synchronize();
    assertThat(gpu.stats().liveBytes()).isZero();
  }
}
