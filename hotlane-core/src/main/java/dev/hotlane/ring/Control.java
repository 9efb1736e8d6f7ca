package dev.hotlane.ring;

import dev.hotlane.ring.Struct.Field;
import java.util.List;

/** The ring's dimensions, and the words through which host and worker steer each other. */
final class Control {
  static final int SLOT_BYTES = 128;
  static final int MAX_TASK_SLOTS = 32;

  /** The most slots that the relay forwards beyond those retired. It bounds the time to park. */
  static final int MAX_AHEAD = 512;

  /** Each slot's counter has a cache line to itself. */
  static final int COUNTER_BYTES = 128;

  /** Counters rise in twos, which leaves the low bit of a slot's mark for {@link #MARK_CUT}. */
  static final int TILE_INCREMENT = 2;

  /** The worker parks after the slot that has this bit in its mark. */
  static final int MARK_CUT = 1;

  /** The relay reads up to this many slots along with the commit word; see {@link Ring}. */
  static final int EARLY_SLOTS = 12;

  /** The high half of each word in a slot or mark that is yet to be written. Few others have it. */
  static final int CLEARED = 0xfff5_a3c9;

  /** In host memory, beside each slot. */
  static final class Mark {
    static final Struct STRUCT = new Struct("Mark");
    static final Field TARGET = STRUCT.u32("target"); // See Ring. The low bit is MARK_CUT.
    static final Field OPERATION = STRUCT.u32("operation"); // Of a task that starts here, or 0.

    private Mark() {}
  }

  /** In device memory: what a lane notes of one tile. */
  static final class Tracepoint {
    static final Struct STRUCT = new Struct("Tracepoint");
    static final Field STARTED = STRUCT.u64("started");
    static final Field NANOS = STRUCT.u32("nanos");
    static final Field CODE = STRUCT.u32("code"); // Twice the table's version, plus 1 if native.

    private Tracepoint() {}
  }

  /** In host memory. The host writes the first line and the relay the second. */
  static final class OnHost {
    static final Struct STRUCT = new Struct("HostControl");
    // The tail in the low half; in the high half, how many slots after it are cleared.
    static final Field COMMIT = STRUCT.u64("commit");

    static {
      STRUCT.newLine();
    }

    static final Field RETIRED = STRUCT.u32("retired");
    static final Field STAYS = STRUCT.u32("stays"); // The last stay that has ended.
    static final Field STUCK = STRUCT.u32("stuck");
    static final Field REFUSED =
        STRUCT.u32("refused"); // The last stay to end at a task it cannot run.

    private OnHost() {}
  }

  /** In device memory. The relay writes the first two lines, and the lanes the third. */
  static final class OnDevice {
    static final Struct STRUCT = new Struct("DeviceControl");
    static final Field FORWARDED = STRUCT.u64("forwarded");

    static {
      STRUCT.newLine();
    }

    static final Field RETIRED = STRUCT.u32("retired");

    static {
      STRUCT.newLine();
    }

    static final Field LEFT = STRUCT.u32("left"); // Lanes that have left, over all stays.

    private OnDevice() {}
  }

  /** The kernel's argument. */
  static final class Launch {
    static final Struct STRUCT = new Struct("Launch");
    static final Field HOST_CONTROL = STRUCT.u64("host_control");
    static final Field HOST_SLOTS = STRUCT.u64("host_slots");
    static final Field HOST_MARKS = STRUCT.u64("host_marks");
    static final Field CONTROL = STRUCT.u64("control");
    static final Field SLOTS = STRUCT.u64("slots");
    static final Field COUNTERS = STRUCT.u64("counters");
    static final Field CURSORS = STRUCT.u64("cursors"); // How far each lane has read.
    static final Field IDLE_NANOS = STRUCT.u64("idle_nanos");
    static final Field STAY_NANOS = STRUCT.u64("stay_nanos");
    static final Field DEADLINE_NANOS = STRUCT.u64("deadline_nanos");
    static final Field CAPACITY = STRUCT.u32("capacity");
    static final Field LANES = STRUCT.u32("lanes");
    static final Field START = STRUCT.u32("start");
    static final Field STAY = STRUCT.u32("stay");
    static final Field ALL_LEFT = STRUCT.u32("all_left"); // What `left` is at the end of this stay.
    static final Field RUNNABLE = STRUCT.u32("runnable"); // A bit for each operator that may run.
    static final Field TABLE_VERSION = STRUCT.u32("table_version");

    private Launch() {}
  }

  /** Each comes after those that it links to. */
  static final List<Struct> ALL =
      List.of(Mark.STRUCT, Tracepoint.STRUCT, OnHost.STRUCT, OnDevice.STRUCT, Launch.STRUCT);

  private Control() {}
}
