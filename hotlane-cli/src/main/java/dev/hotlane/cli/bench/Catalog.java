package dev.hotlane.cli.bench;

import dev.hotlane.Device;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** All the cases. */
final class Catalog {
  /** What fits in six minutes on a card. */
  private static final List<Case> DEFAULT =
      join(
          Stream.of(
              Chain.cases(),
              Varying.cases(),
              Independent.cases(),
              Roundtrip.cases(),
              Attention.cases(),
              Mixed.cases(),
              Decode.cases(),
              BatchedDecode.cases(),
              Embed.cases(),
              Inject.cases()));

  static final List<Case> CASES =
      join(
          Stream.of(
              DEFAULT,
              Prefill.cases(),
              Generate.cases(),
              Chain.largeCases(),
              Sweep.cases(),
              Energy.cases(),
              Slice.cases(),
              Processes.cases(),
              Streams.cases(),
              Tasks.cases()));

  private Catalog() {}

  /** The cases that have these names, or are under them; no name means the default set. */
  static List<Case> select(List<String> names, Device device) {
    if (names.isEmpty()) {
      return feasible(DEFAULT, device);
    }
    Set<Case> selected = new LinkedHashSet<>();
    for (String name : names) {
      List<Case> matches = named(name);
      if (matches.isEmpty()) {
        throw unknown(name);
      }
      List<Case> feasible = feasible(matches, device);
      selected.addAll(feasible.isEmpty() ? matches : feasible);
    }
    return List.copyOf(selected);
  }

  /** The cases under a name. */
  static List<Case> named(String name) {
    return CASES.stream().filter(c -> (c + "/").startsWith(name + "/")).toList();
  }

  static boolean isDefault(Case c) {
    return DEFAULT.contains(c);
  }

  private static List<Case> feasible(List<Case> cases, Device device) {
    return cases.stream().filter(c -> device.isCuda() || c.size() != Case.Size.LARGE).toList();
  }

  private static IllegalArgumentException unknown(String name) {
    List<Case> near = CASES.stream().filter(c -> name.startsWith(c.workload() + "/")).toList();
    String choices =
        near.isEmpty()
            ? "workloads are " + CASES.stream().map(Case::workload).distinct().toList()
            : "cases are " + near;
    return new IllegalArgumentException(
        "unknown workload or case '%s'; the %s".formatted(name, choices));
  }

  private static List<Case> join(Stream<List<Case>> lists) {
    return lists.flatMap(List::stream).toList();
  }
}
