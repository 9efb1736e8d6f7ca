package dev.hotlane.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.hotlane.Device;
import dev.hotlane.cli.bench.TinyModel;
import java.io.ByteArrayInputStream;
import java.io.FilterWriter;
import java.io.IOException;
import java.io.StringWriter;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GenerateCommandTest {
  private static Path model;

  @BeforeAll
  static void writeModel(@TempDir Path folder) throws IOException {
    model = Files.createDirectory(folder.resolve("tiny model"));
    TinyModel.write(model);
  }

  private static Outcome generate(String... arguments) {
    return generate(new byte[0], new StringWriter(), arguments);
  }

  private static Outcome generate(byte[] input, Writer out, String... arguments) {
    Stream<String> common =
        Stream.of(
            "generate",
            "--model",
            model.toString(),
            "--device",
            Outcome.DEVICE,
            "--max-tokens",
            "8");
    return Outcome.of(
        new ByteArrayInputStream(input),
        out,
        Stream.concat(common, Stream.of(arguments)).toArray(String[]::new));
  }

  private static List<Integer> ids(JsonObject json, String key) {
    return json.getAsJsonArray(key).asList().stream().map(JsonElement::getAsInt).toList();
  }

  @Test
  void jsonHoldsTheGreedyTokensOfThePlainReference() {
    JsonObject json = generate("Hello", "--json", "--dtype", "f32").json();

    List<Integer> sequence = new ArrayList<>(TinyModel.ids("<Hello>"));
    assertThat(ids(json, "prompt_ids")).isEqualTo(sequence);
    for (int i = 0; i < 8; i++) {
      sequence.add(TinyModel.likeliestAfter(sequence));
    }
    assertThat(ids(json, "ids")).isEqualTo(sequence.subList(7, 15));
    assertThat(TinyModel.ids(json.get("text").getAsString())).isEqualTo(ids(json, "ids"));
    assertThat(json.get("device").getAsString()).isEqualTo(Device.parse(Outcome.DEVICE).toString());
    assertThat(json.get("tokens_per_second").getAsDouble()).isPositive();
    assertThat(json.keySet())
        .containsExactly("prompt_ids", "ids", "text", "device", "tokens_per_second");
  }

  @Test
  void textIsFlushedPieceByPieceAndTheRestGoesToStderr() {
    List<String> flushed = new ArrayList<>();
    var out =
        new StringWriter() {
          @Override
          public void flush() {
            flushed.add(toString());
          }
        };
    Outcome outcome = generate(new byte[0], out, "Hello").succeeded();

    String text = generate("Hello", "--json").json().get("text").getAsString();
    assertThat(outcome.out()).isEqualTo(text + "\n");
    assertThat(flushed).containsSubsequence(text.substring(0, 1), text.substring(0, 2), text);
    assertThat(outcome.err()).startsWith("Using ").contains("8 tokens", "stopped at --max-tokens");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Hello", "café ñ", "@file", " padded ", "--json"})
  void rawPromptsArriveUnchanged(String prompt) {
    assertThat(ids(generate("--raw", "--json", "--", prompt).json(), "prompt_ids"))
        .isEqualTo(TinyModel.ids(prompt));
  }

  @ParameterizedTest
  @ValueSource(strings = {"café ", "café \n", "café \r\n"})
  void standardInputLosesOnlyItsFinalLineBreak(String input) {
    JsonObject json = generate(input.getBytes(UTF_8), new StringWriter(), "--raw", "--json").json();
    assertThat(ids(json, "prompt_ids")).isEqualTo(TinyModel.ids("café "));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"})
  void aByteOrderMarkNamesTheEncodingAndIsNoPartOfThePrompt(Charset charset) {
    byte[] input = "\uFEFFcafé\r\n".getBytes(charset);
    JsonObject json = generate(input, new StringWriter(), "--raw", "--json").json();
    assertThat(ids(json, "prompt_ids")).isEqualTo(TinyModel.ids("café"));
  }

  @Test
  void badStandardInputIsRefused() {
    generate().assertRefused(2, "the prompt is empty");
    generate(new byte[] {'a', (byte) 0xff}, new StringWriter()).assertRefused(1, "not valid UTF-8");
    generate(new byte[17 << 20], new StringWriter()).assertRefused(1, "longer than the limit");
  }

  @Test
  void samplingFollowsItsSeedAndItsLimits() {
    String greedy = generate("Hello").succeeded().out();
    String first = generate("Hello", "--temperature", "2", "--seed", "1").succeeded().out();

    assertThat(generate("Hello", "--temperature", "2", "--seed", "1").out()).isEqualTo(first);
    assertThat(generate("Hello", "--temperature", "2", "--seed", "2").succeeded().out())
        .isNotIn(first, greedy);
    assertThat(generate("Hello", "--temperature", "2", "--top-k", "1", "--dtype", "f32").out())
        .isEqualTo(
            generate("Hello", "--temperature", "2", "--top-p", "1e-6", "--dtype", "f32").out())
        .isEqualTo(generate("Hello", "--dtype", "f32").succeeded().out());
  }

  @Test
  void textEndsBeforeTheFirstStopString() {
    String text = generate("Hello", "--temperature", "2", "--seed", "1").succeeded().out();
    String stop = text.substring(4, 6);

    Outcome stopped =
        generate("Hello", "--temperature", "2", "--seed", "1", "--stop", "never", "--stop=" + stop);
    assertThat(stopped.succeeded().out()).isEqualTo(text.substring(0, text.indexOf(stop)) + "\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"f32", "bf16", "f16"})
  void theTypeIsUsedAndNamed(String dtype) {
    assertThat(generate("Hello", "--dtype", dtype).succeeded().err())
        .contains(", in " + dtype + "\n");
  }

  @Test
  void generationStopsWhenNobodyIsReading() {
    var closedPipe =
        new FilterWriter(new StringWriter()) {
          @Override
          public void write(String text, int offset, int length) throws IOException {
            throw new IOException("Broken pipe");
          }
        };
    Outcome outcome = generate(new byte[0], closedPipe, "Hello");

    assertThat(outcome.status()).isOne();
    assertThat(outcome.err())
        .contains("1 token\n")
        .endsWith("hotlane: cannot write to standard output\n");
  }

  @Test
  void aLongPromptIsRefusedWithItsLengthAndTheLimit() {
    generate("--raw", "a".repeat(3000)).assertRefused(1, "3000", "2048");
  }

  @Test
  void aDamagedModelIsNamed(@TempDir Path folder) throws IOException {
    TinyModel.write(folder);
    Files.writeString(
        folder.resolve("model.safetensors"),
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");

    Outcome.of("generate", "Hi", "--device", Outcome.DEVICE, "--model", folder.toString())
        .assertRefused(1, "model.safetensors", "LFS");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --max-tokens=0    | max tokens must be at least 1
          --max-tokens=many | --max-tokens
          --temperature=-1  | temperature must be
          --temperature=NaN | temperature must be
          --top-k=-1        | top-k must be
          --top-p=1.5       | top-p must be
          --stop=           | stop string must not be empty
          --dtype=i8        | --dtype
          --device=tpu      | use cpu, cuda or cuda:N
          --colour          | Unknown option
          --modle           | perhaps --model
          second prompt     | second prompt
          unquoted          | put the prompt in quotes
          """)
  void badOptionsAreRefusedBeforeTheModelIsLookedFor(String option, String message) {
    Outcome.of("generate", "Hi", "--model", "/no/such/folder", option).assertRefused(2, message);
  }
}
