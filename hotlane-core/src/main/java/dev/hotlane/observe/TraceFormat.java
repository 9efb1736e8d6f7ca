package dev.hotlane.observe;

import static dev.hotlane.observe.JsonBuffer.ascii;
import static dev.hotlane.observe.JsonBuffer.quoted;

import dev.hotlane.task.Observer.Activity;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes the array form of the Trace Event Format, one event to a line. Only whole events reach the
 * stream, and viewers need no closing bracket, so the file of a process that was killed still
 * opens. One thread at a time may call.
 */
final class TraceFormat {
  private static final int VERSION = 1;
  private static final int FLUSH_BYTES = 1 << 18;

  /** Viewers group tracks by "process", and want each track's number to be unique in the file. */
  private static final int HOST = 1;

  private static final int LANES = 2;
  private static final int FIRST_HOST_TRACK = 10;
  private static final int FIRST_LANE_TRACK = 1000;

  private static final byte[] START = ascii(",\"ts\":");
  private static final byte[] DURATION = ascii(",\"dur\":");
  private static final byte[] TASK = ascii(",\"args\":{\"task\":");
  private static final byte[] ENQUEUED = ascii(",\"enqueued\":");
  private static final byte[] TABLE = ascii(",\"table\":");
  private static final byte[] NATIVE = ascii(",\"native\":true}}");
  private static final byte[] NOT_NATIVE = ascii(",\"native\":false}}");

  /** Slices on a track must not overlap, so an activity gets a further track when they would. */
  private static final class HostTrack {
    final String name;
    long busyUntil;

    HostTrack(String name) {
      this.name = name;
    }
  }

  private final OutputStream out;
  private final long origin;
  private final JsonBuffer json = new JsonBuffer();
  private final Map<String, byte[]> openings = new HashMap<>();
  private final BitSet namedLanes = new BitSet();
  private final List<HostTrack> hostTracks = new ArrayList<>();

  /** Writes the header. {@code origin} is the {@link System#nanoTime} that becomes 0. */
  TraceFormat(OutputStream out, String device, long origin) throws IOException {
    this.out = out;
    this.origin = origin;
    json.put("[{\"ph\":\"M\",\"name\":\"hotlane\",\"pid\":").count(HOST);
    json.put(",\"args\":{\"format\":").count(VERSION).put(",\"device\":" + quoted(device) + "}}");
    name("process_name", HOST, 0, "Host");
    name("process_name", LANES, 0, "Lanes of " + device);
    flush();
  }

  void tile(
      long task,
      String operator,
      int lane,
      long enqueued,
      long started,
      long ended,
      int version,
      boolean compiled)
      throws IOException {
    if (!namedLanes.get(lane)) {
      namedLanes.set(lane);
      name("thread_name", LANES, FIRST_LANE_TRACK + lane, "lane " + lane);
    }
    json.put(openings.computeIfAbsent(operator, name -> opening(name, LANES)));
    slice(FIRST_LANE_TRACK + lane, started, ended);
    json.put(TASK).count(task).put(ENQUEUED).micros(enqueued - origin);
    json.put(TABLE).count(version).put(compiled ? NATIVE : NOT_NATIVE);
    flushIfLarge();
  }

  void activity(Activity activity, String detail, long started, long ended) throws IOException {
    int track = hostTrack(Activities.label(activity), started - origin, ended - origin);
    json.put(opening(Activities.label(activity), HOST));
    slice(track, started, ended);
    json.put(",\"args\":{\"detail\":").put(quoted(detail)).put("}}");
    flushIfLarge();
  }

  void streamed(String label, long started, long ended) throws IOException {
    int track = hostTrack("streams", started - origin, ended - origin);
    json.put(opening(label, HOST));
    slice(track, started, ended);
    json.put("}");
    flushIfLarge();
  }

  /** A point on the counter of records lost so far. */
  void dropped(long total, long time) {
    json.put(",\n{\"ph\":\"C\",\"name\":\"dropped\",\"pid\":").count(HOST);
    json.put(START).micros(time - origin).put(",\"args\":{\"records\":").count(total).put("}}");
  }

  void flush() throws IOException {
    json.moveTo(out);
  }

  void finish() throws IOException {
    json.put("\n]\n");
    flush();
  }

  private static byte[] opening(String name, int group) {
    return ascii(",\n{\"ph\":\"X\",\"name\":" + quoted(name) + ",\"pid\":" + group + ",\"tid\":");
  }

  /** The device's clock is only estimated, so a start may fall just before the origin. */
  private void slice(int track, long started, long ended) {
    long start = Math.max(0, started - origin);
    json.count(track).put(START).micros(start).put(DURATION).micros(ended - origin - start);
  }

  private int hostTrack(String name, long start, long end) {
    int index = 0;
    while (index < hostTracks.size()
        && (!hostTracks.get(index).name.equals(name) || hostTracks.get(index).busyUntil > start)) {
      index++;
    }
    if (index == hostTracks.size()) {
      hostTracks.add(new HostTrack(name));
      name("thread_name", HOST, FIRST_HOST_TRACK + index, name);
    }
    hostTracks.get(index).busyUntil = end;
    return FIRST_HOST_TRACK + index;
  }

  private void name(String what, int group, int track, String name) {
    json.put(",\n{\"ph\":\"M\",\"name\":").put(quoted(what)).put(",\"pid\":").count(group);
    if (track != 0) {
      json.put(",\"tid\":").count(track);
    }
    json.put(",\"args\":{\"name\":").put(quoted(name)).put("}}");
  }

  private void flushIfLarge() throws IOException {
    if (json.size() >= FLUSH_BYTES) {
      flush();
    }
  }
}
