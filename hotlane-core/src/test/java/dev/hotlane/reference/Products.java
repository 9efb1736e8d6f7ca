package dev.hotlane.reference;

import dev.hotlane.DType;
import dev.hotlane.reference.Expected.Range;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Matrix products, rotary embedding and attention. */
final class Products {
  private Products() {}

  /** The bias may be null. */
  static Expected matmul(Array left, Array right, Array bias) {
    if (right.rank() == 1) {
      return matmul(left, right.reshape(right.size(0), 1), bias).reshape(leading(left, 1));
    }
    if (left.rank() == 1) {
      return matmul(left.reshape(1, left.size(0)), right, bias)
          .reshape(join(leading(right, 2), right.size(-1)));
    }
    int rows = left.size(-2);
    int depth = left.size(-1);
    int columns = right.size(-1);
    int[] batch = Elementwise.broadcast(leading(left, 2), leading(right, 2));
    double[][] x = rows(left.expand(join(batch, rows, depth)));
    double[][] w = rows(right.transpose(-1, -2).expand(join(batch, columns, depth)));
    return Expected.within(
        left.type(),
        join(batch, rows, columns),
        i -> {
          Sum sum = dot(x[i / columns], w[i / columns / rows * columns + i % columns]);
          sum.add(bias == null ? 0 : bias.real(i % columns));
          return sum.range(left.type());
        });
  }

  static Expected linear(Array x, Array weight, Array bias) {
    int[] leading = leading(x, 1);
    return matmul(x.reshape(Array.count(leading), x.size(-1)), weight.transpose(0, 1), bias)
        .reshape(join(leading, weight.size(0)));
  }

  static Expected rotary(Array x, Array cos, Array sin) {
    int half = x.size(-1) / 2;
    Array turned =
        Array.ofDoubles(
            x.type(), x.shape(), i -> i / half % 2 == 0 ? -x.real(i + half) : x.real(i - half));
    return Elementwise.binary(
        "add",
        Elementwise.binary("mul", x, cos).value(),
        Elementwise.binary("mul", turned, sin).value());
  }

  static Expected attention(Array q, Array k, Array v, Attending options) {
    int queries = q.size(-2);
    int keys = k.size(-2);
    int width = q.size(-1);
    int group = q.size(-3) / k.size(-3);
    double scale = options.scale() == null ? 1 / Math.sqrt(width) : options.scale();
    Array mask = options.mask() instanceof Array m ? m.expand(join(leading(q, 1), keys)) : null;
    double[][] qs = rows(q);
    double[][] ks = rows(k);
    double[][] vs = rows(v);
    var out = new Range[qs.length][];
    for (int r = 0; r < qs.length; r++) {
      int first = r / queries / group * keys;
      double[] scores = new double[keys];
      double error = 0;
      for (int j = 0; j < keys; j++) {
        Sum score = dot(qs[r], ks[first + j]);
        double added = mask == null ? 0 : mask.real(r * keys + j);
        if (mask != null && mask.type() == DType.BOOL) {
          added = Math.log(added);
        }
        boolean hidden = options.causal() && j > r % queries + keys - queries;
        scores[j] = hidden ? Double.NEGATIVE_INFINITY : score.total() * scale + added;
        if (scores[j] != Double.NEGATIVE_INFINITY) {
          double rounding = 4 * Numbers.epsilon(q.type()) * Math.abs(scores[j]);
          error = Math.max(error, score.error(q.type()) * Math.abs(scale) + rounding);
        }
      }
      error = 2 * error + 2 * Sum.relativeError(keys, q.type());
      out[r] = blend(scores, Arrays.copyOfRange(vs, first, first + keys), width, error);
    }
    boolean tame = q.within(Expected.WILD) && k.within(Expected.WILD) && v.within(Expected.WILD);
    return Expected.within(
        q.type(), q.shape(), i -> tame ? out[i / width][i % width] : Range.ANYTHING);
  }

  /** The mean of the values under the softmax of the scores, whose weights have this error. */
  private static Range[] blend(double[] scores, double[][] values, int width, double error) {
    double most = Arrays.stream(scores).reduce(-Double.MAX_VALUE, Math::max);
    double[] weights = Arrays.stream(scores).map(score -> Math.exp(score - most)).toArray();
    double total = Math.max(Arrays.stream(weights).sum(), 1); // Less only if no key is seen.
    var out = new Range[width];
    for (int c = 0; c < width; c++) {
      double sum = 0;
      double magnitude = 0;
      for (int j = 0; j < weights.length; j++) {
        sum += weights[j] * values[j][c];
        magnitude += (weights[j] + 1e-7) * Math.abs(values[j][c]);
      }
      out[c] = error < 0.1 ? Range.around(sum / total, magnitude / total * error) : Range.ANYTHING;
    }
    return out;
  }

  static int[] join(int[] leading, int... last) {
    return IntStream.concat(Arrays.stream(leading), Arrays.stream(last)).toArray();
  }

  private static int[] leading(Array x, int dropped) {
    return Arrays.copyOf(x.shape(), x.rank() - dropped);
  }

  private static double[][] rows(Array x) {
    var rows = new double[Array.count(leading(x, 1))][];
    Arrays.setAll(rows, r -> Rows.row(x, r));
    return rows;
  }

  private static Sum dot(double[] a, double[] b) {
    var sum = new Sum();
    for (int i = 0; i < a.length; i++) {
      sum.add(a[i] * b[i]);
    }
    return sum;
  }
}
