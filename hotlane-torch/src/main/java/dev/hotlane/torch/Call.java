package dev.hotlane.torch;

import dev.hotlane.DType;
import dev.hotlane.Hotlane;
import dev.hotlane.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One call of an ATen operation: all the arguments of its schema, in order, and its results.
 * PyTorch has already accepted a call like it and has given the types of the results, so a rule
 * needs neither PyTorch's checks nor its promotion of types.
 */
final class Call {
  final Hotlane runtime;

  private final List<@Nullable Object> arguments;
  private final DType[] types;
  private final boolean[] wanted;
  private final boolean inPlace;
  private final @Nullable Tensor[] results;

  /**
   * @param resolver gives a tensor or a number for what refers to one, and anything else as it is
   * @param wanted the results that are ever used
   * @param inPlace whether the result replaces the first argument
   */
  Call(
      Hotlane runtime,
      List<@Nullable Object> arguments,
      Function<Object, Object> resolver,
      DType[] types,
      boolean[] wanted,
      boolean inPlace) {
    this.runtime = runtime;
    this.arguments = resolved(arguments, resolver);
    this.types = types;
    this.wanted = wanted;
    this.inPlace = inPlace;
    results = new Tensor[types.length];
  }

  static List<@Nullable Object> resolved(List<?> arguments, Function<Object, Object> resolver) {
    var all = new ArrayList<@Nullable Object>(arguments.size());
    for (Object argument : arguments) {
      all.add(
          switch (argument) {
            case null -> null;
            case List<?> list -> resolved(list, resolver);
            default -> resolver.apply(argument);
          });
    }
    return all;
  }

  /** Leaves a call to PyTorch, unless the condition holds. */
  static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }

  /** Sets a result, if it is wanted. Unless it is a view or in place, it shares no memory. */
  void give(int index, Supplier<Tensor> rule) {
    if (wanted[index]) {
      Tensor result = as(rule.get(), types[index]);
      results[index] = !inPlace && arguments.contains(result) ? result.copy() : result;
    }
  }

  boolean isInPlace() {
    return inPlace;
  }

  /** The first argument's elements, for a rule to write over some of them and give. */
  Tensor target() {
    return inPlace ? tensor(0) : tensor(0).copy();
  }

  @Nullable Tensor result(int index) {
    return results[index];
  }

  int results() {
    return results.length;
  }

  /** The type of the first result. */
  DType type() {
    return types[0];
  }

  /** The type that PyTorch computes the first result in, before rounding it once. */
  DType wideType() {
    return type().isFloatingPoint() && type() != DType.F64 ? DType.F32 : type();
  }

  boolean isHalf() {
    return wideType() != type();
  }

  boolean has(int index) {
    return arguments.get(index) != null;
  }

  boolean isTensor(int index) {
    return arguments.get(index) instanceof Tensor;
  }

  boolean isReal(int index) {
    return arguments.get(index) instanceof Double;
  }

  Tensor tensor(int index) {
    if (arguments.get(index) instanceof Tensor tensor) {
      return tensor;
    }
    throw new IllegalArgumentException("a number in place of a tensor");
  }

  @Nullable Tensor tensorOrNull(int index) {
    return has(index) ? tensor(index) : null;
  }

  /** A tensor or a number, as a tensor of the given type. */
  Tensor as(int index, DType type) {
    if (isTensor(index)) {
      return as(tensor(index), type);
    }
    if (isReal(index) || type.isFloatingPoint() || type == DType.BOOL) {
      return runtime.full(type, number(index));
    }
    return as(runtime.full(DType.I64, integer(index)), type); // No double holds every long.
  }

  Tensor wide(int index) {
    return as(index, wideType());
  }

  Tensor constant(double value) {
    return runtime.full(wideType(), value);
  }

  double number(int index) {
    return arguments.get(index) instanceof Double real ? real : (double) integer(index);
  }

  long integer(int index) {
    return switch (arguments.get(index)) {
      case Long integer -> integer;
      case Boolean flag -> flag ? 1 : 0;
      case null, default -> throw new IllegalArgumentException("an argument is not an integer");
    };
  }

  int dim(int index) {
    return Math.toIntExact(integer(index));
  }

  boolean flag(int index) {
    return has(index) && integer(index) != 0;
  }

  String text(int index) {
    return String.valueOf(arguments.get(index));
  }

  long[] sizes(int index) {
    List<?> list = list(index);
    var sizes = new long[list.size()];
    Arrays.setAll(sizes, i -> (Long) list.get(i));
    return sizes;
  }

  int[] dims(int index) {
    List<?> list = list(index);
    var dims = new int[list.size()];
    Arrays.setAll(dims, i -> Math.toIntExact((Long) list.get(i)));
    return dims;
  }

  /** The dims that a reduction of the first argument names: all, if it names none. */
  int[] reducedDims(int index) {
    return has(index) && !list(index).isEmpty()
        ? dims(index)
        : IntStream.range(0, Math.max(1, tensor(0).dim())).toArray();
  }

  List<Tensor> tensors(int index) {
    return list(index).stream().map(Tensor.class::cast).toList();
  }

  List<?> list(int index) {
    if (arguments.get(index) instanceof List<?> list) {
      return list;
    }
    throw new IllegalArgumentException("an argument is not a list");
  }

  static Tensor as(Tensor tensor, DType type) {
    return tensor.dtype() == type ? tensor : tensor.to(type);
  }
}
