package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EpilogueTest extends OnEveryTarget {
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aProductMayBeReadUnderSeveralShapes(int rows) {
    Tensor x = gpu.ones(DType.F32, rows, 8);
    Tensor w = gpu.ones(DType.F32, 4, 8);
    for (int i = 0; i < 20; i++) { // The timer may cut any one attempt before it fuses.
      gpu.synchronize();
      Tensor p = x.linear(w);
      Tensor y = p.mul(p.unsqueeze(0)).add(p.squeeze(0));
      assertThat(y.toFloatArray()).hasSize(4 * rows).containsOnly(72);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aTransposedProductGivesWhatItsStoredCopyGives(int rows) {
    Tensor x = gpu.randn(DType.BF16, rows, 8);
    Tensor w = gpu.randn(DType.BF16, 72, 8);
    Tensor angles = gpu.randn(DType.BF16, 3, rows, 8);
    List<UnaryOperator<Tensor>> uses =
        List.of(
            p -> p.permute(2, 1, 0, 3).rotary(angles, angles.neg()),
            p -> p.permute(1, 2, 0, 3).mul(angles).add(p.permute(2, 1, 0, 3)),
            p -> p.transpose(1, 2).sub(p),
            p -> p.transpose(2, 3).relu(),
            p -> p.permute(2, 1, 0, 3).mul(2).amax(1),
            p -> {
              Tensor cache = gpu.zeros(DType.BF16, 3, 3, rows + 2, 8);
              cache.narrow(2, 1, rows).copy_(p.permute(2, 1, 0, 3));
              return cache;
            });
    for (UnaryOperator<Tensor> use : uses) {
      Tensor stored = x.linear(w).view(rows, 3, 3, 8);
      gpu.synchronize();
      float[] expected = use.apply(stored).toFloatArray();
      for (int i = 0; i < 3; i++) {
        assertThat(use.apply(x.linear(w).view(rows, 3, 3, 8)).toFloatArray()).isEqualTo(expected);
      }
    }
  }
}
