package dev.hotlane;

import static dev.hotlane.DType.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/**
 * Wrong arguments are refused at the call, by name. Whatever PyTorch refuses too is in {@link
 * PyTorchSemanticsTest}; here are the messages, and Hotlane's own limits.
 */
class ArgumentsTest extends OnEveryTarget {
  private static final long HUGE = 1L << 31;

  @Test
  void errorsShowTheShapes() {
    Tensor x = gpu.ones(F32, 2, 3);
    Tensor y = gpu.ones(F32, 4, 5);
    refused("add", () -> x.add(y), "[2, 3]", "[4, 5]");
    refused("mul_", () -> x.mul_(y), "[2, 3]", "[4, 5]");
    refused("copy_", () -> x.copy_(y), "[2, 3]", "[4, 5]");
    refused("matmul", () -> x.matmul(y), "[2, 3]", "[4, 5]");
    refused("linear", () -> x.linear(y), "[2, 3]", "[4, 5]");
    refused("rmsNorm", () -> x.rmsNorm(y, 1e-5), "[2, 3]", "[4, 5]");
    refused(
        "scaledDotProductAttention", () -> x.scaledDotProductAttention(y, y), "[2, 3]", "[4, 5]");
    refused("reshape", () -> x.reshape(4, 5), "[2, 3]", "[4, 5]");
    refused("expand", () -> x.expand(4, 5), "[2, 3]", "[4, 5]");
    refused("view", () -> x.t().view(6), "[3, 2]", "reshape");
    refused("rotary", () -> x.rotary(x, x), "[2, 3]");
    refused("sum", () -> x.sum(2), "[2, 3]");
    refused("size", () -> x.size(-3), "[2, 3]");
    refused("toFloat", x::toFloat, "[2, 3]");
    refused("toInt", gpu.zeros(F32, 0)::toInt, "[0]");
  }

  @Test
  void noTensorPassesTheLimitsOnRankAndSize() {
    Tensor one = gpu.ones(F32, 1, 1);
    Tensor column = one.expand(1 << 16, 1);
    Tensor deep = one.view(1, 1, 1, 1, 1, 1, 1, 1);
    refused("zeros", () -> gpu.zeros(F32, 1, 1, 1, 1, 1, 1, 1, 1, 1));
    refused("unsqueeze", () -> deep.unsqueeze(0));
    refused("embedding", () -> deep.to(DType.I64).embedding(one));
    refused("ones", () -> gpu.ones(DType.U8, HUGE));
    refused("full", () -> gpu.full(F32, 1, HUGE * 2, HUGE * 2));
    refused("arange", () -> gpu.arange(DType.I64, Long.MIN_VALUE, Long.MAX_VALUE));
    refused("expand", () -> one.expand(HUGE, 1));
    refused("view", () -> one.view(HUGE * 2 + 1));
    refused("mul", () -> column.mul(column.t()));
    refused("matmul", () -> column.matmul(column.t()));
    refused("linear", () -> column.linear(column));
    refused("embedding", () -> column.to(DType.I32).embedding(column.t()));
    refused("narrow", () -> one.narrow(0, 1, Long.MAX_VALUE));
    refused("select", () -> one.select(0, HUGE * 2));
  }

  @Test
  void aStoredIntegerKeepsEveryBit() {
    long big = (1L << 62) + 1;
    Tensor full = gpu.full(DType.I64, big, 1);
    assertThat(full.pad(new long[] {0, 1}, -big).toLongArray()).containsExactly(big, -big);
  }

  @Test
  void numbersThatDoNotFitTheTypeAreRefused() {
    Tensor bytes = gpu.ones(DType.I8, 2);
    refused("full", () -> gpu.full(DType.I32, Double.NaN, 2));
    refused("full", () -> gpu.full(DType.I8, 300, 2));
    refused("pad", () -> bytes.pad(new long[] {1, 1}, 300));
    refused("fill_", () -> bytes.fill_(300));
    refused("maskedFill", () -> bytes.maskedFill(bytes.gt(0), Double.NEGATIVE_INFINITY));
    refused("rand", () -> gpu.rand(DType.I32, 2));
    refused("randn", () -> gpu.randn(DType.BOOL, 2));
    refused("setYieldEvery", () -> gpu.setYieldEvery(-1));
  }

  @Test
  void hostMemoryMustFit() {
    Tensor x = gpu.ones(F32, 3);
    MemorySegment gone;
    try (Arena arena = Arena.ofConfined()) {
      gone = arena.allocate(12);
    }
    refused("tensor", () -> gpu.tensor(new float[5], 2, 3), "[2, 3]");
    refused("tensor", () -> gpu.tensor(MemorySegment.ofArray(new byte[7]), F32, 2));
    refused("tensor", () -> gpu.tensor(gone, F32, 3));
    refused("copyTo", () -> x.copyTo(MemorySegment.ofArray(new float[2])));
    refused("copyTo", () -> x.copyTo(MemorySegment.ofArray(new float[3]).asReadOnly()));
  }

  @Test
  void aRefusedCallChangesNothing() {
    Tensor x = gpu.tensor(new int[] {1, 2, 3});
    long operations = gpu.stats().operations();
    refused("div_", () -> x.div_(2));
    refused("add_", () -> x.add_(x.view(3, 1)));
    refused("add_", () -> x.expand(2, 3).add_(1));
    assertThat(gpu.stats().operations()).isEqualTo(operations);
    assertThat(x.toIntArray()).containsExactly(1, 2, 3);
  }

  @Test
  void changingAnArrayAfterTheCallChangesNoTensor() {
    long[] shape = {2, 3};
    Tensor x = gpu.ones(F32, shape);
    shape[0] = 9;
    x.shape()[1] = 9;
    x.strides()[0] = 9;
    assertThat(x.shape()).containsExactly(2, 3);
    assertThat(x.strides()).containsExactly(3, 1);
  }

  @Test
  void tensorsOfAnotherRuntimeAreRefused() {
    try (Hotlane other = Hotlane.open(Options.defaults().withDevice(Device.cpu()));
        Scope scope = gpu.scope()) {
      Tensor foreign = other.ones(F32, 2, 2);
      Tensor x = gpu.ones(F32, 2, 2);
      var masked = AttentionOptions.defaults().withMask(foreign);
      String why = "another runtime";
      refused("add", () -> x.add(foreign), why);
      refused("copy_", () -> foreign.copy_(x), why);
      refused("where", () -> x.where(foreign.gt(0), x), why);
      refused("linear", () -> x.linear(x, foreign.select(0, 0)), why);
      refused("layerNorm", () -> x.layerNorm(x.select(0, 0), foreign.select(0, 0), 1e-5), why);
      refused("indexSelect", () -> x.indexSelect(0, other.tensor(new int[] {0})), why);
      refused("scaledDotProductAttention", () -> x.scaledDotProductAttention(x, x, masked), why);
      refused("keep", () -> scope.keep(foreign), why);
      assertThat(foreign.sum().toFloat()).isEqualTo(4);
    }
  }

  private static void refused(String operation, ThrowingCallable call, String... mentions) {
    var message =
        assertThatIllegalArgumentException()
            .as(operation)
            .isThrownBy(call)
            .withMessageStartingWith(operation + ": ");
    for (String mention : mentions) {
      message.withMessageContaining(mention);
    }
  }
}
