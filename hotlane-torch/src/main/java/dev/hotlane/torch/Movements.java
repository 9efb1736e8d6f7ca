package dev.hotlane.torch;

import static dev.hotlane.torch.Call.require;

import dev.hotlane.DType;
import dev.hotlane.Tensor;
import dev.hotlane.torch.Table.Kind;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Operations that copy, fill, join, look up or view elements, and compute nothing. */
final class Movements {
  private Movements() {}

  static void addTo(Table t) {
    t.plain(
        "copy",
        c ->
            c.isInPlace()
                ? c.target().copy_(c.tensor(1))
                : spread(c.tensor(1), c.tensor(0).shape()));
    t.pointwise("fill.Scalar", c -> filled(c, 1, c.tensor(0).shape()));
    t.plain("zero", c -> c.runtime.zeros(c.type(), c.tensor(0).shape()));
    t.plain("cat", c -> Tensor.cat(c.tensors(0), c.dim(1)));
    t.plain("stack", c -> Tensor.stack(c.tensors(0), c.dim(1)));
    t.plain("roll", Movements::roll);
    t.plain("tril", c -> c.tensor(0).tril(c.integer(1)));
    t.plain("triu", c -> c.tensor(0).triu(c.integer(1)));
    t.plain(
        "constant_pad_nd",
        c ->
            c.isReal(2)
                ? c.tensor(0).pad(c.sizes(1), c.number(2))
                : c.tensor(0).pad(c.sizes(1), c.integer(2)));
    t.add(Kind.LOOKUP, "embedding", c -> c.tensor(1).embedding(c.tensor(0)));
    t.add(Kind.LOOKUP, "index_select", c -> c.tensor(0).indexSelect(c.dim(1), c.tensor(2)));
    t.add(Kind.LOOKUP, "gather", c -> c.tensor(0).gather(c.dim(1), c.tensor(2)));
    t.add(Kind.LOOKUP, "index.Tensor", Movements::index);
    t.add(
        Kind.LOOKUP, "index_copy", c -> c.target().indexCopy_(c.dim(1), c.tensor(2), c.tensor(3)));
    t.plain(
        "slice_scatter",
        c -> {
          Tensor result = c.target();
          slice(c, result, 2).copy_(c.tensor(1));
          return result;
        });
    t.plain(
        "select_scatter",
        c -> {
          Tensor result = c.target();
          result.select(c.dim(2), c.integer(3)).copy_(c.tensor(1));
          return result;
        });
    t.add(Kind.COMPOSITE, "clone", c -> c.tensor(0));
    t.add(
        Kind.COMPOSITE,
        "_to_copy",
        c -> {
          require(!c.flag(4), "pinned memory");
          return c.tensor(0);
        });
    addFactories(t);
    addViews(t);
  }

  private static void addFactories(Table t) {
    t.add(Kind.FACTORY, "lift_fresh_copy", c -> c.tensor(0));
    t.add(Kind.FACTORY, "scalar_tensor", c -> filled(c, 0, new long[0]));
    t.add(Kind.FACTORY, "full", c -> filled(c, 1, c.sizes(0)));
    t.add(Kind.FACTORY, "full_like", c -> filled(c, 1, c.tensor(0).shape()));
    t.add(Kind.FACTORY, "zeros", c -> c.runtime.zeros(c.type(), c.sizes(0)));
    t.add(Kind.FACTORY, "zeros_like", c -> c.runtime.zeros(c.type(), c.tensor(0).shape()));
    t.add(Kind.FACTORY, "ones", c -> c.runtime.ones(c.type(), c.sizes(0)));
    t.add(Kind.FACTORY, "ones_like", c -> c.runtime.ones(c.type(), c.tensor(0).shape()));
    t.add(Kind.FACTORY, "arange", c -> c.runtime.arange(DType.I64, 0, c.integer(0)));
    t.add(
        Kind.FACTORY, "arange.start", c -> c.runtime.arange(DType.I64, c.integer(0), c.integer(1)));
  }

  /** No view is used after its base is written, so it does no harm if one of these copies. */
  private static void addViews(Table t) {
    t.add(Kind.VIEW, "alias detach", c -> c.tensor(0).expand(c.tensor(0).shape()));
    t.add(Kind.VIEW, "view _unsafe_view", c -> c.tensor(0).reshape(c.sizes(1)));
    t.add(Kind.VIEW, "expand", c -> c.tensor(0).expand(c.sizes(1)));
    t.add(Kind.VIEW, "permute", c -> c.tensor(0).permute(c.dims(1)));
    t.add(Kind.VIEW, "transpose.int", c -> c.tensor(0).transpose(c.dim(1), c.dim(2)));
    t.add(Kind.VIEW, "t", c -> c.tensor(0).t());
    t.add(Kind.VIEW, "unsqueeze", c -> c.tensor(0).unsqueeze(c.dim(1)));
    t.add(Kind.VIEW, "squeeze.dim", c -> c.tensor(0).squeeze(c.dim(1)));
    t.add(Kind.VIEW, "select.int", c -> c.tensor(0).select(c.dim(1), c.integer(2)));
    t.add(Kind.VIEW, "slice.Tensor", c -> slice(c, c.tensor(0), 1));
    t.addMany(
        Kind.VIEW, "split.Tensor", c -> giveAll(c, c.tensor(0).split(c.integer(1), c.dim(2))));
    t.addMany(
        Kind.VIEW, "split_with_sizes", c -> giveAll(c, c.tensor(0).split(c.sizes(1), c.dim(2))));
  }

  /** The arguments from {@code first} on are dim, start, end and step. */
  private static Tensor slice(Call c, Tensor x, int first) {
    long start = c.has(first + 1) ? c.integer(first + 1) : 0;
    long end = c.has(first + 2) ? c.integer(first + 2) : Long.MAX_VALUE;
    return x.slice(c.dim(first), start, end, c.integer(first + 3));
  }

  /** Only {@code x[:, ..., :, positions]}. */
  private static Tensor index(Call c) {
    List<?> indices = c.list(1);
    int dim = indices.size() - 1;
    require(indices.subList(0, dim).stream().allMatch(Objects::isNull), "several indices");
    if (!(indices.get(dim) instanceof Tensor positions)
        || (positions.dtype() != DType.I64 && positions.dtype() != DType.I32)) {
      throw new IllegalArgumentException("a mask");
    }
    long[] sizes = c.tensor(0).shape();
    long[] shape =
        Stream.of(
                Arrays.stream(sizes, 0, dim),
                Arrays.stream(positions.shape()),
                Arrays.stream(sizes, dim + 1, sizes.length))
            .flatMapToLong(part -> part)
            .toArray();
    Tensor fromStart = positions.add(sizes[dim]).where(positions.lt(0), positions);
    return c.tensor(0).indexSelect(dim, fromStart.reshape(-1)).reshape(shape);
  }

  /** With no dims, the elements are rolled as if in one. */
  private static Tensor roll(Call c) {
    long[] shifts = c.sizes(1);
    int[] dims = c.dims(2);
    Tensor x = dims.length == 0 ? c.tensor(0).reshape(-1) : c.tensor(0);
    for (int i = 0; i < shifts.length; i++) {
      int dim = dims.length == 0 ? 0 : dims[i];
      long size = x.size(dim);
      long last = Math.floorMod(shifts[i], size);
      x = Tensor.cat(List.of(x.narrow(dim, size - last, last), x.narrow(dim, 0, size - last)), dim);
    }
    return dims.length == 0 ? x.reshape(c.tensor(0).shape()) : x;
  }

  private static Tensor filled(Call c, int value, long[] shape) {
    return spread(c.as(value, c.type()), shape);
  }

  private static Tensor spread(Tensor source, long[] shape) {
    return source.expand(shape).copy();
  }

  private static void giveAll(Call c, List<Tensor> pieces) {
    require(pieces.size() == c.results(), "another number of pieces");
    for (int i = 0; i < pieces.size(); i++) {
      Tensor piece = pieces.get(i);
      c.give(i, () -> piece);
    }
  }
}
