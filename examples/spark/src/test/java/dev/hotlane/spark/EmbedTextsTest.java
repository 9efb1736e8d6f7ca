package dev.hotlane.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.hotlane.Device;
import dev.hotlane.models.Embedding;
import dev.hotlane.models.EmbeddingModel;
import dev.hotlane.models.ModelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class EmbedTextsTest {
  private static final String MODEL = "sentence-transformers/all-MiniLM-L6-v2";
  private static final int FILES = 4;

  @Test
  @Timeout(600)
  void twoExecutorsEachOpenOneRuntimeAndEmbedEveryText(@TempDir Path folder) throws Exception {
    EmbeddingModel model = loadHere();
    Path input = Files.createDirectory(folder.resolve("texts"));
    var texts = new ArrayList<String>();
    for (int file = 0; file < FILES; file++) {
      List<String> own = List.of("The sky is blue, part " + file, "Größe 日本語 " + file);
      texts.addAll(own);
      Files.writeString(input.resolve(file + ".txt"), String.join("\r\n \r\n", own));
    }
    String output = folder.resolve("vectors").toString();

    List<Row> rows;
    String application;
    try (SparkSession spark = cluster()) {
      application = spark.sparkContext().applicationId();
      EmbedTexts.embed(spark.read().textFile(input.toString()), MODEL).write().parquet(output);
      rows = spark.read().parquet(output).collectAsList();
    }

    assertThat(rows).extracting(row -> row.getString(0)).containsExactlyInAnyOrderElementsOf(texts);
    for (Row row : rows) {
      Embedding expected = model.embed(row.getString(0));
      List<Float> vector = row.getList(1);
      double cosine =
          IntStream.range(0, 384).mapToDouble(i -> vector.get(i) * expected.vector()[i]).sum();
      assertThat(cosine).isCloseTo(1, within(1e-5));
      assertThat(row.getBoolean(2)).isFalse();
    }
    for (String executor : List.of("0", "1")) {
      Path log = Path.of(System.getenv("SPARK_HOME"), "work", application, executor, "stderr");
      try (Stream<String> lines = Files.lines(log)) {
        assertThat(lines.filter(line -> line.startsWith("Hotlane runs on"))).hasSize(1);
      }
    }
  }

  @Test
  void aTaskUsesTheCardThatItWasGivenAndNoOther() {
    assertThat(ExecutorModels.device(Map.of())).isEqualTo(Device.cpu());
    assertThat(ExecutorModels.device(gpus())).isEqualTo(Device.cpu());
    assertThat(ExecutorModels.device(gpus("3", "1"))).isEqualTo(Device.cuda(3));
    assertThatThrownBy(() -> ExecutorModels.device(gpus("GPU-5e")))
        .hasMessageContainingAll("index", "GPU-5e");
    assertThatThrownBy(() -> ExecutorModels.get(gpus("99"), MODEL)).hasMessageContaining("cuda");
  }

  private static Map<String, ResourceInformation> gpus(String... addresses) {
    return Map.of("gpu", new ResourceInformation("gpu", addresses));
  }

  /** This also brings the model into the cache, where the executors find it. */
  private static EmbeddingModel loadHere() {
    try {
      return ExecutorModels.get(Map.of(), MODEL);
    } catch (ModelException e) {
      if (e.getCause() instanceof IOException) {
        System.err.println("SKIPPED: " + e.getMessage());
        abort(e.getMessage());
      }
      throw e;
    }
  }

  /** Two executors, each a JVM of its own. No task starts until both are there. */
  private static SparkSession cluster() throws IOException {
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    Files.writeString(Path.of(System.getenv("SPARK_HOME"), "RELEASE"), "");
    return SparkSession.builder()
        .master("local-cluster[2, 1, 1024]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.log.level", "WARN")
        .config("spark.cores.max", 2)
        .config("spark.scheduler.minRegisteredResourcesRatio", 1)
        .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "5min")
        .config("spark.sql.files.maxPartitionBytes", 1024)
        .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .config("spark.executorEnv.HF_HUB_OFFLINE", "1")
        .getOrCreate();
  }
}
