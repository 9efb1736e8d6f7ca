package dev.hotlane.cli.bench.programs;

import static dev.hotlane.DType.F32;
import static dev.hotlane.DType.F64;

import dev.hotlane.cli.bench.programs.Sketch.Buffer;
import dev.hotlane.cli.bench.programs.Sketch.Inputs;
import dev.hotlane.cli.bench.programs.Sketch.Judge;
import dev.hotlane.kernel.Geometry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The programs that work on square images. */
final class Pictures {
  private interface Pixels {
    double at(int y, int x);
  }

  /** An image of the reference. Beyond an edge, the edge repeats. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Plane(int side, Pixels pixels, float @Nullable [] kept) {
    Plane(int side, Pixels pixels) {
      this(side, pixels, null);
    }

    static Plane of(Inputs in, Buffer input, int side) {
      return new Plane(side, (y, x) -> in.at(input, (long) y * side + x));
    }

    double at(int y, int x) {
      return pixels.at(within(y), within(x));
    }

    double at(long index) {
      return pixels.at((int) (index / side), (int) (index % side));
    }

    DoubleStream all() {
      return IntStream.range(0, side * side).parallel().mapToDouble(this::at);
    }

    Plane stored() {
      float[] values = values();
      return new Plane(side, (y, x) -> values[y * side + x], values);
    }

    float[] values() {
      if (kept != null) {
        return kept;
      }
      float[] values = new float[side * side];
      IntStream.range(0, side)
          .parallel()
          .forEach(y -> {
            for (int x = 0; x < side; x++) {
              values[y * side + x] = (float) pixels.at(y, x);
            }
          });
      return values;
    }

    /** It stores this image first, since each pixel is read many times. */
    Plane filtered(int radius, Pixels weights) {
      float[] values = values();
      int width = 2 * radius + 1;
      double[] taps = new double[width * width];
      Arrays.setAll(taps, i -> weights.at(i / width - radius, i % width - radius));
      return new Plane(
          side,
          (y, x) -> {
            double sum = 0;
            for (int dy = 0; dy < width; dy++) {
              int row = within(y + dy - radius) * side;
              for (int dx = 0; dx < width; dx++) {
                sum += taps[dy * width + dx] * values[row + within(x + dx - radius)];
              }
            }
            return sum;
          });
    }

    int within(int place) {
      return Math.max(0, Math.min(place, side - 1));
    }

    Plane blurred(int radius) {
      double weight = 1 / Math.pow(2.0 * radius + 1, 2);
      return filtered(radius, (_, _) -> weight);
    }

    Plane edges() {
      Plane across = filtered(1, (dy, dx) -> dx * (2.0 - Math.abs(dy)));
      Plane down = filtered(1, (dy, dx) -> dy * (2.0 - Math.abs(dx)));
      return new Plane(
          side, (y, x) -> Math.sqrt(Math.pow(across.at(y, x), 2) + Math.pow(down.at(y, x), 2)));
    }

    Plane convolved(Plane filter) {
      Plane sums = filtered(2, (dy, dx) -> filter.at(dy + 2, dx + 2));
      return new Plane(side, (y, x) -> Math.max(0, sums.at(y, x)));
    }

    Plane pooled() {
      Plane rows = new Plane(side, (y, x) -> at(y, x) + at(y, x + 1));
      return new Plane(side / 2, (y, x) -> (rows.at(2 * y, 2 * x) + rows.at(2 * y + 1, 2 * x)) / 4);
    }
  }

  private Pictures() {}

  static void image(Sketch s) {
    int side = (int) Math.sqrt((double) s.items(10 * 4));
    long n = (long) side * side;
    Geometry square = s.square(16_384, side);
    Geometry line = s.line(2048, n);
    Buffer image = s.input(F32, n, 0, 1);
    Buffer slight = s.launch("blur", square, List.of(image), s.buffer(F32, n), side, 1);
    Buffer medium = s.launch("blur", square, List.of(image), s.buffer(F32, n), side, 2);
    Buffer strong = s.launch("blur", square, List.of(image), s.buffer(F32, n), side, 3);
    Buffer fine = s.launch("sobel", square, List.of(slight), s.buffer(F32, n), side);
    Buffer coarse = s.launch("sobel", square, List.of(medium), s.buffer(F32, n), side);
    Buffer low = s.launch("lowest", line, List.of(coarse), s.input(F32, 1, 1e30, 1e30), n);
    Buffer high = s.launch("highest", line, List.of(coarse), s.input(F32, 1, 0, 0), n);
    Buffer mask = s.launch("rescale", line, List.of(coarse, low, high), s.buffer(F32, n), n);
    Buffer sharp = s.launch("unsharp", line, List.of(image, strong), s.buffer(F32, n), n);
    Buffer mixed = s.launch("blend", line, List.of(sharp, medium, mask), s.buffer(F32, n), n);
    s.output(
        s.launch("blend", line, List.of(mixed, slight, fine), s.buffer(F32, n), n),
        in -> judge(Plane.of(in, image, side).stored()));
  }

  private static Judge judge(Plane image) {
    Plane slight = image.blurred(1).stored();
    Plane medium = image.blurred(2).stored();
    Plane strong = image.blurred(3);
    Plane fine = slight.edges();
    Plane coarse = medium.edges();
    var range = coarse.all().summaryStatistics();
    return Judge.near(
        1e-4,
        i -> {
          double mask = (coarse.at(i) - range.getMin()) / (range.getMax() - range.getMin());
          double sharp = 1.5 * image.at(i) - 0.5 * strong.at(i);
          double mixed = medium.at(i) + mask * (sharp - medium.at(i));
          return slight.at(i) + fine.at(i) * (mixed - slight.at(i));
        });
  }

  static void cnn(Sketch s) {
    int half = (int) Math.sqrt((double) s.items(24)) / 2;
    long n = (long) half * half;
    Geometry square = s.square(1024, 2L * half);
    Geometry line = s.line(256, 2 * n);
    var towers = new ArrayList<List<Buffer>>();
    var tops = new ArrayList<Buffer>();
    for (int tower = 0; tower < 2; tower++) {
      Buffer image = s.input(F32, 4 * n, -1, 1);
      Buffer first = s.input(F32, 25, -1, 1);
      Buffer second = s.input(F32, 25, -0.5, 1);
      towers.add(List.of(image, first, second));
      Buffer wide =
          s.launch("convolve", square, List.of(image, first), s.buffer(F32, 4 * n), 2 * half);
      Buffer pooled = s.launch("pool", square, List.of(wide), s.buffer(F32, n), half);
      tops.add(s.launch("convolve", square, List.of(pooled, second), s.buffer(F32, n), half));
    }
    Buffer joined = s.launch("concatenate", line, tops, s.buffer(F32, 2 * n), n);
    Buffer weights = s.input(F32, 2 * n, 0, 1);
    s.output(
        s.launch("dot", line, List.of(joined, weights), s.input(F64, 1, 0, 0), 2 * n),
        in -> {
          double sum =
              tower(in, towers.get(0), half, weights, 0)
                  + tower(in, towers.get(1), half, weights, n);
          return Judge.near(1e-6, _ -> sum);
        });
  }

  /** Its share of the dot product, from its image and its two filters. */
  private static double tower(Inputs in, List<Buffer> own, int half, Buffer weights, long start) {
    Plane top =
        Plane.of(in, own.get(0), 2 * half)
            .convolved(Plane.of(in, own.get(1), 5))
            .pooled()
            .convolved(Plane.of(in, own.get(2), 5));
    return new Plane(half, (y, x) -> top.at(y, x) * in.at(weights, start + (long) y * half + x))
        .all()
        .sum();
  }
}
