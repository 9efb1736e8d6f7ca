package dev.hotlane;

import static dev.hotlane.replay.Transfer.assertSameBits;
import static dev.hotlane.replay.Transfer.download;
import static dev.hotlane.replay.Transfer.upload;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.hotlane.reference.Array;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What must hold for every method of {@link Tensor}. They are found by reflection. */
class EveryMethodTest extends OnEveryTarget {
  private static final int SIDE = 4;

  /** These tell of the handle, and touch no element. */
  private static final Set<String> OF_THE_HANDLE =
      Set.of("dtype shape strides size dim numel isContiguous close toString".split(" "));

  private static final List<Method> METHODS =
      Arrays.stream(Tensor.class.getMethods())
          .filter(method -> method.getDeclaringClass() != Object.class)
          .filter(method -> !OF_THE_HANDLE.contains(method.getName()))
          .sorted(Comparator.comparing(Method::toString))
          .toList();

  /** Makes a call's tensors, each from its type, a number, and whether it should be a vector. */
  private interface Operands {
    Tensor get(DType type, int number, boolean vector);

    default Tensor apply(DType type, int number) {
      return get(type, number, false);
    }
  }

  /** Each takes a cube with twice the side. */
  private static Map<String, UnaryOperator<Tensor>> views() {
    var views = new LinkedHashMap<String, UnaryOperator<Tensor>>();
    views.put("permuted", x -> x.select(2, 1).slice(0, 0, 2 * SIDE, 2).narrow(1, 0, SIDE).t());
    views.put("sliced", x -> x.select(0, 1).narrow(0, 3, SIDE).slice(1, 1, 2 * SIDE, 2));
    views.put(
        "broadcast", x -> x.select(0, 1).narrow(0, 1, 1).slice(1, 0, 2 * SIDE, 2).expand(SIDE, -1));
    views.put("empty", x -> x.select(0, 1).narrow(0, 3, 0).narrow(1, 1, SIDE));
    views.put("rank 0", x -> x.select(0, 1).select(0, 2).select(0, 4));
    return views;
  }

  @Test
  void aViewGivesWhatItsContiguousCopyGives() {
    assumeFalse(target.isSlow(), "skipped: ViewsTest has a choice of them for the host build");
    Set<Method> neverRan = new HashSet<>(METHODS);
    views()
        .forEach((layout, view) -> {
          Operands viewed = operands(view);
          for (Method method : METHODS) {
            try (var _ = gpu.scope()) {
              Object onCopies =
                  outcome(
                      method,
                      (type, i, vector) -> upload(gpu, download(viewed.get(type, i, vector))));
              Object onViews = outcome(method, viewed);
              if (onViews instanceof IllegalArgumentException && dependsOnStrides(method, layout)) {
                continue;
              }
              assertSame(onViews, onCopies);
              if (!(onViews instanceof RuntimeException)) {
                neverRan.remove(method);
              }
            } catch (AssertionError e) {
              throw new AssertionError(method + " on a " + layout + " view: " + e.getMessage(), e);
            }
          }
        });
    assertThat(neverRan).as("methods that refused every view").isEmpty();
  }

  @Test
  void aClosedTensorIsRefusedWhereverItIsGiven() {
    for (Method method : METHODS) {
      boolean readsOne = method.getReturnType().isPrimitive();
      Operands viewed = operands(views().get(readsOne ? "rank 0" : "sliced"));
      for (int closed = 0, taken = 1; closed < taken; closed++) {
        try (var _ = gpu.scope()) {
          var operands = new ArrayList<Tensor>();
          Object[] arguments =
              arguments(
                  method,
                  (type, i, vector) -> {
                    operands.add(viewed.get(type, i, vector));
                    return operands.getLast();
                  });
          taken = operands.size();
          operands.get(closed).close();
          assertThatIllegalStateException()
              .as("%s, with operand %d closed", method, closed)
              .isThrownBy(() -> invoke(method, arguments))
              .withMessageContaining("closed");
        }
      }
    }
  }

  @Test
  void nullInPlaceOfATensorNamesTheOperation() {
    Operands viewed = operands(views().get("sliced"));
    for (Method method : METHODS) {
      Class<?>[] types = method.getParameterTypes();
      for (int i = 0; i < types.length; i++) {
        boolean list = types[i] == List.class;
        boolean tensor = types[i] == Tensor.class;
        if (!list && (!tensor || mayBeNull(method, i))) {
          continue;
        }
        try (var _ = gpu.scope()) {
          Object[] arguments = arguments(method, viewed);
          arguments[i + 1] = list ? Arrays.asList(viewed.apply(DType.F32, 1), null) : null;
          assertThatNullPointerException()
              .as("%s, with argument %d null", method, i)
              .isThrownBy(() -> invoke(method, arguments))
              .withMessage(method.getName() + ": got null in place of a tensor");
        }
      }
    }
  }

  private static boolean mayBeNull(Method method, int place) {
    return method.getName().endsWith("Norm") || (method.getName().equals("linear") && place == 1);
  }

  /** A view needs strides that suit it, and a write needs a place for each element. */
  private static boolean dependsOnStrides(Method method, String layout) {
    String name = method.getName();
    return name.equals("view") || (name.endsWith("_") && layout.equals("broadcast"));
  }

  private Operands operands(UnaryOperator<Tensor> view) {
    return (type, number, vector) -> {
      Tensor x = view.apply(cube(type, number));
      return vector && x.numel() > 1 ? x.select(0, 1) : x;
    };
  }

  /** Floats are positive, and no row or column of a view repeats an index, unless broadcast. */
  private Tensor cube(DType type, int number) {
    int[] shape = {2 * SIDE, 2 * SIDE, 2 * SIDE};
    var random = new SplittableRandom(number);
    return upload(
        gpu,
        switch (type) {
          case BOOL -> Array.ofLongs(type, shape, _ -> random.nextInt(2));
          case I64 -> Array.ofLongs(type, shape, i -> (i / 128 + i / 8 + i % 8 / 2) % SIDE);
          default -> Array.ofDoubles(type, shape, _ -> random.nextInt(1, 64) / 64.0);
        });
  }

  /** The receiver, and then the arguments. */
  private Object[] arguments(Method method, Operands operand) {
    String name = method.getName();
    Class<?>[] types = method.getParameterTypes();
    var all = new Object[types.length + 1];
    if (!Modifier.isStatic(method.getModifiers())) {
      all[0] = operand.apply(name.equals("embedding") ? DType.I64 : DType.F32, 0);
    }
    Tensor x = (Tensor) all[0];
    for (int i = 0; i < types.length; i++) {
      int place = i;
      IntFunction<Tensor> floats = number -> operand.apply(DType.F32, 2 * place + number);
      all[i + 1] =
          switch (types[i].getSimpleName()) {
            case "Tensor" -> tensorArgument(name, i, operand);
            case "List" -> List.of(floats.apply(1), floats.apply(2));
            case "int" -> i > 0 && name.equals("transpose") ? -1 : 0;
            case "long" -> i > 1 ? 2L : 1L;
            case "double" -> 0.25 + i / 2.0;
            case "boolean" -> true;
            case "int[]" -> name.equals("permute") ? new int[] {1, 0} : new int[] {0};
            case "long[]" -> sizes(name);
            case "DType" -> DType.BF16;
            case "AttentionOptions" ->
                AttentionOptions.defaults().withMask(operand.apply(DType.BOOL, 9));
            case "MemorySegment" -> MemorySegment.ofArray(new float[(int) x.numel()]);
            default -> throw new AssertionError("no argument of type " + types[i]);
          };
    }
    return all;
  }

  private static Tensor tensorArgument(String name, int place, Operands operand) {
    DType type =
        switch (name + place) {
          case "where0", "maskedFill0" -> DType.BOOL;
          case "gather1", "scatter1", "scatter_1", "indexSelect1", "indexCopy_1" -> DType.I64;
          default -> DType.F32;
        };
    boolean vector =
        name.endsWith("Norm") || (name + place).matches("linear1|indexSelect1|indexCopy_1");
    return operand.get(type, place + 1, vector);
  }

  private static long[] sizes(String name) {
    return switch (name) {
      case "split", "pad" -> new long[] {1, SIDE - 1};
      case "expand" -> new long[] {2, SIDE, SIDE};
      default -> new long[] {2, 2, SIDE};
    };
  }

  /** The result, or the exception. */
  private Object outcome(Method method, Operands operand) {
    Object[] arguments = arguments(method, operand);
    gpu.manualSeed(1);
    try {
      Object result = invoke(method, arguments);
      return method.getName().equals("copyTo")
          ? ((MemorySegment) arguments[1]).heapBase().orElseThrow()
          : result;
    } catch (IllegalArgumentException e) {
      return e;
    }
  }

  private static Object invoke(Method method, Object[] arguments) {
    try {
      Object result =
          method.invoke(arguments[0], Arrays.copyOfRange(arguments, 1, arguments.length));
      return result instanceof CompletableFuture<?> future ? future.join() : result;
    } catch (InvocationTargetException e) {
      throw (RuntimeException) e.getCause();
    } catch (IllegalAccessException e) {
      throw new LinkageError(method.toString(), e);
    }
  }

  private static void assertSame(Object actual, Object expected) {
    assertThat(actual).hasSameClassAs(expected instanceof List ? actual : expected);
    switch (expected) {
      case Tensor tensor -> assertSameBits(download((Tensor) actual), download(tensor));
      case Sorted sorted -> {
        assertSame(((Sorted) actual).values(), sorted.values());
        assertSame(((Sorted) actual).indices(), sorted.indices());
      }
      case List<?> list -> {
        assertThat((List<?>) actual).hasSameSizeAs(list);
        for (int i = 0; i < list.size(); i++) {
          assertSame(((List<?>) actual).get(i), list.get(i));
        }
      }
      case RuntimeException refusal ->
          assertThat((Exception) actual).hasMessage(refusal.getMessage());
      default -> assertThat(actual).isEqualTo(expected);
    }
  }
}
