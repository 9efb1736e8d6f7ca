package dev.hotlane.ring;

import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import org.jspecify.annotations.Nullable;

/**
 * Writes the descriptors of maps. Where one differs from the descriptor just before only in its
 * addresses, as in a loop over like tensors, only those are written.
 */
@SuppressWarnings("ReferenceEquality") // Like maps share their programs and flat strides.
final class MapEncoder {
  /** Packing looks at no higher bits of an address than these. */
  private static final int ALIGNMENT_BITS = 15;

  private final Producer producer;
  private final Descriptor out;
  private final Links links;
  private final Tiling tiling;

  // The last map: the ring's position after it, its width, and where its output and its body end.
  private Task.@Nullable Map last;
  private long position;
  private int width;
  private int outputAt;
  private int size;

  MapEncoder(Producer producer, Tiling tiling) {
    this.producer = producer;
    this.tiling = tiling;
    out = producer.out;
    links = producer.links;
  }

  void encode(Task.Map map) {
    Expression value = map.value();
    if (last != null && position == producer.position() && alike(map, last)) {
      producer.beginAgain(size);
      links.readdress(value, map.out(), outputAt);
    } else {
      boolean packed =
          Packing.innerStride(map.out()) == 1
              && Packing.inFours(value, value.count(), Packing.MAX_REGISTERS);
      int at = producer.begin(Wire.Map.STRUCT);
      out.link(at, Wire.Map.VALUE, links.expression(value, packed));
      outputAt = links.output(map.out());
      out.link(at, Wire.Map.OUT, outputAt);
      size = out.size();
      width = tiling.elementWidth(value.count(), value.program().code().length);
      last = map;
    }
    producer.end(Operator.MAP, width);
    position = producer.position();
  }

  private static boolean alike(Task.Map one, Task.Map other) {
    Expression a = one.value();
    Expression b = other.value();
    if (a.program() != b.program()
        || a.count() != b.count()
        || a.type() != b.type()
        || a.shape().length != 1
        || b.shape().length != 1
        || a.inputs().length != b.inputs().length) {
      return false;
    }
    for (int i = 0; i < a.inputs().length; i++) {
      if (!alike(a.inputs()[i], b.inputs()[i])) {
        return false;
      }
    }
    return alike(one.out(), other.out());
  }

  private static boolean alike(Operand a, Operand b) {
    return a.strides() == b.strides()
        && a.type() == b.type()
        && a.kind() == b.kind()
        && ((a.address() ^ b.address()) & ALIGNMENT_BITS) == 0;
  }
}
