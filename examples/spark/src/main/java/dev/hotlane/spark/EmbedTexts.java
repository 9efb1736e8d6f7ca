package dev.hotlane.spark;

import static org.apache.spark.sql.types.DataTypes.BooleanType;
import static org.apache.spark.sql.types.DataTypes.FloatType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.createArrayType;

import dev.hotlane.models.Embedding;
import dev.hotlane.models.EmbeddingModel;
import java.util.Iterator;
import java.util.List;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Reads one text a line, and writes each with its vector as Parquet. */
public final class EmbedTexts {
  private static final String DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2";

  /** All that a task holds of its partition at once. */
  private static final int BATCH = 128;

  private static final StructType SCHEMA =
      new StructType()
          .add("text", StringType, false)
          .add("embedding", createArrayType(FloatType, false), false)
          .add("truncated", BooleanType, false);

  private EmbedTexts() {}

  /** Takes {@code INPUT OUTPUT [MODEL]}. */
  public static void main(String[] arguments) {
    if (arguments.length < 2 || arguments.length > 3) {
      System.err.println("usage: spark-submit [SETTINGS] hotlane-spark.jar INPUT OUTPUT [MODEL]");
      System.exit(2);
    }
    SparkSession spark = SparkSession.builder().appName("Hotlane embeddings").getOrCreate();
    try {
      String model = arguments.length == 3 ? arguments[2] : DEFAULT_MODEL;
      embed(spark.read().textFile(arguments[0]), model).write().parquet(arguments[1]);
    } finally {
      spark.stop();
    }
  }

  /** A row for each text that is not blank. The model is a name or a folder on each executor. */
  static Dataset<Row> embed(Dataset<String> texts, String model) {
    MapPartitionsFunction<String, Row> work = partition -> embedPartition(partition, model);
    return texts.mapPartitions(work, Encoders.row(SCHEMA));
  }

  private static Iterator<Row> embedPartition(Iterator<String> texts, String name) {
    EmbeddingModel model = ExecutorModels.get(TaskContext.get().resourcesJMap(), name);
    return StreamSupport.stream(
            Spliterators.spliteratorUnknownSize(texts, Spliterator.ORDERED), false)
        .filter(text -> text != null && !text.isBlank())
        .gather(Gatherers.windowFixed(BATCH))
        .flatMap(batch -> rows(batch, model.embed(batch)))
        .iterator();
  }

  private static Stream<Row> rows(List<String> texts, List<Embedding> embeddings) {
    return IntStream.range(0, texts.size())
        .mapToObj(i ->
            RowFactory.create(
                texts.get(i), embeddings.get(i).vector(), embeddings.get(i).truncated()));
  }
}
