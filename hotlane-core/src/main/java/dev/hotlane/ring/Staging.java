package dev.hotlane.ring;

import dev.hotlane.memory.Block;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The host memory through which tensors come and go, used as a circular buffer. The lanes do the
 * copying, in order with the other tasks, so a read or an upload needs no driver call.
 *
 * <p>The producer adds parcels. Any thread that has awaited a ticket delivers those that are done.
 */
final class Staging {
  static final int BYTES = 8 << 20;

  private static final int PARCEL_BYTES = BYTES / 8;

  /** Occupies the buffer up to {@code end} until {@code ticket}. */
  private static final class Parcel {
    final long ticket;
    final long end;
    final MemorySegment bytes;
    final @Nullable SmallRead small;

    /** Where a download is still to be copied. The lock guards it. */
    @Nullable MemorySegment to;

    Parcel(
        long ticket,
        long end,
        MemorySegment bytes,
        @Nullable SmallRead small,
        @Nullable MemorySegment to) {
      this.ticket = ticket;
      this.end = end;
      this.bytes = bytes;
      this.small = small;
      this.to = to;
    }

    void deliver() {
      if (to != null && small != null) {
        small.copyTo(to);
      } else if (to != null) {
        to.copyFrom(bytes);
      }
      to = null;
    }
  }

  private final MemorySegment buffer;
  private final Ring ring;
  private final Producer producer;
  private final Encoder encoder;
  private final Waiter waiter;
  private final ReentrantLock lock = new ReentrantLock();
  private final ArrayDeque<Parcel> parcels = new ArrayDeque<>();
  private long tail;
  private volatile long head;

  Staging(MemorySegment buffer, Ring ring, Producer producer, Encoder encoder, Waiter waiter) {
    this.buffer = buffer;
    this.ring = ring;
    this.producer = producer;
    this.encoder = encoder;
    this.waiter = waiter;
  }

  void upload(MemorySegment from, Block block) {
    for (long done = 0; done < from.byteSize(); done += PARCEL_BYTES) {
      int bytes = (int) Math.min(PARCEL_BYTES, from.byteSize() - done);
      MemorySegment room = claim(0, bytes);
      MemorySegment.copy(from, done, room, 0, bytes);
      encoder.transfer(false, block, block.address() + done, room.address(), bytes);
      add(new Parcel(ring.tail(), tail, room, null, null));
    }
  }

  void download(Block block, long address, MemorySegment to) {
    if (to.byteSize() <= SmallRead.MAX_BYTES) {
      int skew = (int) (address % Integer.BYTES);
      MemorySegment room = claim(0, SmallRead.room(skew, (int) to.byteSize())).fill((byte) 0);
      encoder.smallRead(block, address, room.address(), (int) to.byteSize());
      add(new Parcel(ring.tail(), tail, room, new SmallRead(room, skew), to));
      return;
    }
    for (long done = 0; done < to.byteSize(); done += PARCEL_BYTES) {
      int bytes = (int) Math.min(PARCEL_BYTES, to.byteSize() - done);
      MemorySegment room = claim((int) (address & 15), bytes);
      encoder.transfer(true, block, address + done, room.address(), bytes);
      add(new Parcel(ring.tail(), tail, room, null, to.asSlice(done, bytes)));
    }
  }

  /** Waits for the download that ends a committed ticket, and completes it. */
  void awaitDownload(long ticket) {
    Parcel parcel = find(ticket);
    SmallRead small = parcel == null ? null : parcel.small;
    if (small == null) {
      waiter.await(ticket);
    } else {
      waiter.await(ticket, small::hasArrived);
    }
    deliver(small == null ? null : parcel);
  }

  /** Completes the parcels whose tasks have been retired. */
  void deliver() {
    deliver(null);
  }

  private void deliver(@Nullable Parcel early) {
    lock.lock();
    try {
      if (early != null) {
        early.deliver();
      }
      long retired = ring.retired();
      while (!parcels.isEmpty() && parcels.getFirst().ticket <= retired) {
        parcels.getFirst().deliver();
        head = parcels.removeFirst().end;
      }
    } finally {
      lock.unlock();
    }
  }

  private @Nullable Parcel find(long ticket) {
    lock.lock();
    try {
      for (Parcel parcel : parcels.reversed()) {
        if (parcel.ticket <= ticket) {
          return parcel.ticket == ticket ? parcel : null;
        }
      }
      return null;
    } finally {
      lock.unlock();
    }
  }

  /** Room that starts {@code skew} bytes into a cache line, and does not wrap. */
  private MemorySegment claim(int skew, int bytes) {
    int size = (skew + bytes + 127) & ~127;
    long left = BYTES - tail % BYTES;
    long start = size > left ? tail + left : tail;
    while (start + size - head > BYTES) {
      producer.commit();
      waiter.await(oldestTicket());
      deliver();
    }
    tail = start + size;
    return buffer.asSlice(start % BYTES + skew, bytes);
  }

  private void add(Parcel parcel) {
    lock.lock();
    try {
      parcels.addLast(parcel);
    } finally {
      lock.unlock();
    }
    if (parcel.bytes.byteSize() == PARCEL_BYTES) {
      producer.commit();
    }
  }

  private long oldestTicket() {
    lock.lock();
    try {
      return parcels.isEmpty() ? 0 : parcels.getFirst().ticket;
    } finally {
      lock.unlock();
    }
  }
}
