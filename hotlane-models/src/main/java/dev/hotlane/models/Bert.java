package dev.hotlane.models;

import dev.hotlane.AttentionOptions;
import dev.hotlane.DType;
import dev.hotlane.Hotlane;
import dev.hotlane.Scope;
import dev.hotlane.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A BERT-family encoder. */
final class Bert {
  /** MPNet sorts the distances between tokens into buckets, half of them for each direction. */
  private static final int BUCKETS = 32;

  private static final int FARTHEST_BUCKETED = 128;

  private record Layer(
      Linear queryKeyValue,
      Linear output,
      LayerNorm attentionNorm,
      Linear up,
      Linear down,
      LayerNorm feedForwardNorm) {}

  /** What a family calls the parts of a layer. */
  private record Names(
      String stack,
      List<String> queryKeyValue,
      String output,
      String attentionNorm,
      String up,
      String down,
      String feedForwardNorm) {
    static Names of(BertConfig.Family family) {
      return switch (family) {
        case BERT, ROBERTA ->
            new Names(
                "encoder",
                List.of("self.query", "self.key", "self.value"),
                "output.dense",
                "attention.output.LayerNorm",
                "intermediate.dense",
                "output.dense",
                "output.LayerNorm");
        case MPNET ->
            new Names(
                "encoder",
                List.of("attn.q", "attn.k", "attn.v"),
                "attn.o",
                "attention.LayerNorm",
                "intermediate.dense",
                "output.dense",
                "output.LayerNorm");
        case DISTILBERT ->
            new Names(
                "transformer",
                List.of("q_lin", "k_lin", "v_lin"),
                "out_lin",
                "sa_layer_norm",
                "ffn.lin1",
                "ffn.lin2",
                "output_layer_norm");
      };
    }
  }

  private final Hotlane gpu;
  private final BertConfig config;
  private final Tensor words;
  private final Tensor positions;
  private final @Nullable Tensor tokenTypes;
  private final @Nullable Tensor distances;
  private final LayerNorm norm;
  private final List<Layer> layers = new ArrayList<>();

  Bert(Hotlane gpu, BertConfig config, Weights weights) {
    this.gpu = gpu;
    this.config = config;
    String root = weights.prefix(config.family().root);
    long width = config.width();
    long inner = config.feedForwardWidth();
    String tables = root + "embeddings.";
    words = weights.read(tables + "word_embeddings.weight", config.vocabulary(), width);
    positions = weights.read(tables + "position_embeddings.weight", config.positions(), width);
    tokenTypes =
        config.tokenTypes() == 0
            ? null
            : weights.read(tables + "token_type_embeddings.weight", config.tokenTypes(), width);
    distances =
        config.family() != BertConfig.Family.MPNET
            ? null
            : weights.read(
                root + "encoder.relative_attention_bias.weight", BUCKETS, config.heads());
    norm = readNorm(config, weights, tables + "LayerNorm");
    Names names = Names.of(config.family());
    for (int i = 0; i < config.layers(); i++) {
      String layer = root + names.stack + ".layer." + i + ".";
      layers.add(
          new Layer(
              weights.joinedLinear(
                  names.queryKeyValue.stream().map(part -> layer + "attention." + part).toList(),
                  width,
                  width),
              weights.linear(layer + "attention." + names.output, width, width, /* bias= */ true),
              readNorm(config, weights, layer + names.attentionNorm),
              weights.linear(layer + names.up, width, inner, /* bias= */ true),
              weights.linear(layer + names.down, inner, width, /* bias= */ true),
              readNorm(config, weights, layer + names.feedForwardNorm)));
    }
  }

  /** Gives {@code [texts, tokens, width]}. */
  Tensor states(PaddedIds ids) {
    Tensor x = ids.upload(gpu).embedding(words);
    if (tokenTypes != null) {
      x = x.add(tokenTypes.select(0, 0));
    }
    x =
        x.add(
            config.countsFromPadding()
                ? ids.positionsAfter(gpu, config.padding()).embedding(positions)
                : positions.narrow(0, 0, ids.longest()));
    AttentionOptions attention = attention(ids);
    // A layer's last norm is called in the next one's scope, to fuse with the product there.
    LayerNorm due = norm;
    for (Layer layer : layers) {
      try (Scope scope = gpu.scope();
          Tensor in = x) {
        x = scope.keep(apply(layer, due.apply(in), attention));
      }
      due = layer.feedForwardNorm;
    }
    return due.apply(x);
  }

  /** All of a layer but its last norm. */
  private Tensor apply(Layer layer, Tensor in, AttentionOptions attention) {
    Tensor qkv = // [3, texts, heads, tokens, width]
        layer
            .queryKeyValue
            .apply(in)
            .view(in.size(0), in.size(1), 3, config.heads(), -1)
            .permute(2, 0, 3, 1, 4);
    Tensor attended =
        qkv.select(0, 0)
            .scaledDotProductAttention(qkv.select(0, 1), qkv.select(0, 2), attention)
            .transpose(1, 2)
            .flatten(2, 3);
    Tensor x = layer.attentionNorm.apply(layer.output.apply(attended).add(in));
    Tensor h = config.activation().apply(layer.up.apply(x));
    return layer.down.apply(h).add(x);
  }

  private AttentionOptions attention(PaddedIds ids) {
    Tensor mask = ids.isPadded() ? ids.present(gpu).view(-1, 1, 1, ids.longest()) : null;
    if (distances != null) {
      int tokens = ids.longest();
      int[] byDistance = IntStream.range(1 - tokens, tokens).map(Bert::bucket).toArray();
      Tensor place = gpu.arange(DType.I32, 0, tokens);
      Tensor bias =
          place
              .sub(place.unsqueeze(1))
              .add(tokens - 1)
              .embedding(gpu.tensor(byDistance).embedding(distances))
              .permute(2, 0, 1)
              .contiguous();
      mask =
          mask == null ? bias : bias.where(mask, gpu.full(bias.dtype(), Double.NEGATIVE_INFINITY));
    }
    return mask == null ? AttentionOptions.defaults() : AttentionOptions.defaults().withMask(mask);
  }

  /** Near keys have a bucket each, and farther ones share buckets of growing width. */
  private static int bucket(int keyLessQuery) {
    int exact = BUCKETS / 4;
    int distance = Math.abs(keyLessQuery);
    double share =
        Math.log((double) distance / exact) / Math.log((double) FARTHEST_BUCKETED / exact);
    int bucket =
        distance < exact ? distance : Math.min(2 * exact - 1, exact + (int) (share * exact + 1e-9));
    return keyLessQuery > 0 ? BUCKETS / 2 + bucket : bucket;
  }

  /** The first checkpoints call a norm's parts gamma and beta. */
  private static LayerNorm readNorm(BertConfig config, Weights weights, String name) {
    boolean old = weights.has(name + ".gamma");
    return new LayerNorm(
        weights.read(name + (old ? ".gamma" : ".weight"), config.width()),
        weights.read(name + (old ? ".beta" : ".bias"), config.width()),
        config.epsilon());
  }
}
