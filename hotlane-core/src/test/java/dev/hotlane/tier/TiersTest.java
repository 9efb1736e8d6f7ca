package dev.hotlane.tier;

import static dev.hotlane.TestRuntimes.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.DType;
import dev.hotlane.task.Counter;
import dev.hotlane.task.Meter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What gets compiled and evicted, with a toolchain whose module is just the table's source. */
class TiersTest implements Toolchain {
  private static final long HOT = 100;

  private final Meter meter = new Meter();
  private final AtomicInteger compiled = new AtomicInteger();
  private volatile CompletableFuture<Boolean> gate = CompletableFuture.completedFuture(true);
  private volatile String table = "";

  @Override
  public byte[] compile(String source) {
    compiled.incrementAndGet();
    gate.join();
    return new byte[1];
  }

  @Override
  public byte[] link(List<byte[]> objects, String source) {
    assertThat(objects).hasSizeLessThanOrEqualTo(Table.ENTRIES);
    return source.getBytes(StandardCharsets.UTF_8);
  }

  @Test
  void aProgramIsCompiledWhenItIsHotOrDefinedAndNotBefore() {
    Tiers tiers = tiers(Duration.ZERO);
    for (int i = 0; i < 10_000; i++) {
      assertThat(tiers.bind(structure(i), HOT - 1, false)).isZero();
    }
    for (int i = 0; i < HOT; i++) {
      tiers.bind(structure(-1), 1, false);
    }
    settle();
    assertThat(compiled).hasValue(0);
    tiers.bind(structure(-1), 1, false);
    tiers.bind(structure(-2), 1, true);
    settle();
    assertThat(compiled).hasValue(2);
    assertListed(-1, tiers.bind(structure(-1), 1, false));
    assertListed(-2, tiers.bind(structure(-2), 1, false));
  }

  @Test
  void programsOfOneLoopGetHotThoughTheirHashesEndAlike() {
    Tiers tiers = tiers(Duration.ZERO);
    List<Structure> alike =
        LongStream.iterate(0, i -> i + 1)
            .mapToObj(TiersTest::structure)
            .filter(structure -> (short) structure.hashCode() == 1)
            .limit(3)
            .toList();
    for (int i = 0; i <= HOT; i++) {
      alike.forEach(structure -> tiers.bind(structure, 1, false));
    }
    settle();
    assertThat(compiled).hasValue(3);
  }

  @Test
  void tenTablesOfProgramsEvictIdleOnesAndNeverShareAnId() {
    Tiers tiers = tiers(Duration.ZERO);
    var ids = new HashSet<Integer>();
    for (int i = 0; i < 10 * Table.ENTRIES; i++) {
      tiers.bind(structure(0), 1, true);
      tiers.bind(structure(i), 1, true);
      settle();
      int id = tiers.bind(structure(i), 1, true);
      assertListed(i, id);
      assertThat(ids.add(id)).isTrue();
    }
    assertThat(compiled).as("the one in constant use stayed").hasValue(10 * Table.ENTRIES);
    assertThat(tiers.bind(structure(1), 1, true)).as("an evicted one").isZero();
    tiers.bind(structure(1), 2 * HOT, true);
    settle();
    assertListed(1, tiers.bind(structure(1), 1, true));
  }

  @Test
  void aTableOfCodeInUseTurnsNewcomersAwayWithoutCompiling() {
    Tiers tiers = tiers(Duration.ofDays(1));
    for (int round = 0; round < 3; round++) {
      for (int i = 0; i < 3 * Table.ENTRIES; i++) {
        int id = tiers.bind(structure(i), HOT, false);
        assertThat(id != 0).isEqualTo(round > 0 && i < Table.ENTRIES);
        settle();
      }
    }
    assertThat(compiled).hasValue(Table.ENTRIES);
  }

  @Test
  void inABurstTheNewestAreServedAndTheWaitingAreBounded() {
    Tiers tiers = tiers(Duration.ofDays(1));
    gate = new CompletableFuture<>();
    for (int i = 0; i < 1000; i++) {
      tiers.bind(structure(i), 1, true);
    }
    gate.complete(true);
    settle();
    assertThat(compiled).hasValue(Table.ENTRIES);
    assertListed(999, tiers.bind(structure(999), 1, true));
    assertThat(meter.get(Counter.COMPILATIONS)).isEqualTo(Table.ENTRIES);
  }

  @Test
  void codeThatTheProducerHasForgottenIsFoundAgain() {
    Tiers tiers = tiers(Duration.ZERO);
    tiers.bind(structure(-1), 1, true);
    settle();
    int id = tiers.bind(structure(-1), 1, true);
    for (int i = 0; i < 4000; i++) {
      tiers.bind(structure(i / 2), 1, false);
    }
    assertThat(tiers.bind(structure(-1), 1, true)).isZero();
    settle();
    assertThat(tiers.bind(structure(-1), 1, true)).isEqualTo(id);
    assertThat(compiled).hasValue(1);
  }

  private Tiers tiers(Duration idle) {
    var compiler =
        new Compiler(
            this,
            module -> {
              table = new String(module, StandardCharsets.UTF_8);
              return true;
            },
            meter,
            idle);
    return new Tiers(compiler, HOT);
  }

  private void settle() {
    eventually(() -> meter.get(Counter.PENDING_COMPILATIONS) == 0);
    assertThat(meter.get(Counter.FAILED_COMPILATIONS)).isZero();
  }

  /** The module has that structure's function under that id, at the id's place. */
  private void assertListed(int number, int id) {
    String own = Sources.table(List.of(new Sources.Entry(structure(number), id)));
    String[] rows = table.substring(table.indexOf("= {") + 3).split("(?<=}), ", -1);
    assertThat(own).contains("= {" + rows[id % Table.ENTRIES].replace("};\n", "") + "};");
  }

  private static Structure structure(long number) {
    var form = new Structure.Form(DType.F32, false, 1, 0, 1, new long[] {number});
    return new Structure("map", List.of(form));
  }
}
