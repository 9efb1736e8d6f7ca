package dev.hotlane.tier;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The few lines of CUDA that instantiate the worker's own templates, and that list the results. */
public final class Sources {
  private Sources() {}

  /** A function that runs a tile of any task with this structure. */
  public static String function(Structure structure) {
    return """
    #include <platform.cuh>
    #include "compiled.cuh"
    #include "%s.cuh"
    %s {
      %s;
      end_tile(at);
    }
    """
        .formatted(structure.operator().replace("_", ""), signature(structure), structure.call());
  }

  /** The table, in which each entry stands at its place in the list. */
  public static String table(List<? extends @Nullable Entry> entries) {
    var text = new StringBuilder("#include \"table.cuh\"\n");
    var rows = new StringJoiner(", ", "{", "};\n");
    for (Entry entry : entries) {
      if (entry == null) {
        rows.add("{}");
      } else {
        text.append(signature(entry.structure())).append(";\n");
        rows.add(
            "{" + name(entry.structure()) + ", " + Integer.toUnsignedString(entry.id()) + "u}");
      }
    }
    return text + "HL_LINKED_TABLE NativeEntry native_table[NATIVE_ENTRIES] = " + rows;
  }

  /** What the table says of one function. */
  public record Entry(Structure structure, int id) {}

  private static String signature(Structure structure) {
    return "HL_LINKED_FUNCTION void " + name(structure) + "(int at, int tile)";
  }

  /** Two structures with one name would not link, so a collision could not give a wrong result. */
  private static String name(Structure structure) {
    UUID digest = UUID.nameUUIDFromBytes(structure.call().getBytes(StandardCharsets.UTF_8));
    return "native_" + digest.toString().replace("-", "");
  }
}
