package dev.hotlane.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import dev.hotlane.cli.bench.TinyEncoder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EmbedCommandTest {
  private static final List<String> TEXTS = List.of("café \"x\"", " b\\ ", "last");

  @TempDir static Path model;
  @TempDir Path folder;

  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Row(String text, float[] embedding) {}

  @BeforeAll
  static void writeModel() throws IOException {
    TinyEncoder.write(model, 12);
  }

  private static Outcome embed(InputStream in, StringWriter out, Object... arguments) {
    return Outcome.of(
        in,
        out,
        Stream.concat(
                Stream.of("embed", "--model", model, "--device", Outcome.DEVICE),
                Stream.of(arguments))
            .map(Object::toString)
            .toArray(String[]::new));
  }

  private static Outcome embed(byte[] in, Object... arguments) {
    return embed(new ByteArrayInputStream(in), new StringWriter(), arguments);
  }

  private static List<Row> rows(Outcome outcome) {
    return outcome
        .succeeded()
        .out()
        .lines()
        .map(line -> new Gson().fromJson(line, Row.class))
        .toList();
  }

  private static void assertEmbeds(Outcome outcome, List<String> texts) {
    assertThat(rows(outcome)).extracting(Row::text).isEqualTo(texts);
    assertThat(rows(outcome))
        .allSatisfy(row ->
            assertThat(row.embedding).containsExactly(TinyEncoder.vector(row.text), within(1e-5f)));
  }

  @ParameterizedTest
  @CsvSource({
    "UTF-8,false,0",
    "UTF-8,true,1",
    "UTF-16LE,true,1",
    "UTF-16BE,true,2",
    "UTF-32LE,true,0",
    "UTF-32BE,true,1"
  })
  void textIsReadAsPeopleSaveIt(String encoding, boolean marked, int ending) throws IOException {
    String end = List.of("\n", "\r\n", "\r").get(ending);
    byte[] bytes =
        ((marked ? "\uFEFF" : "") + end + String.join(end + " \t\u00A0" + end + end, TEXTS))
            .getBytes(Charset.forName(encoding));
    assertEmbeds(embed(bytes, "--json"), TEXTS);
    assertEmbeds(
        embed(new byte[0], "--json", Files.write(folder.resolve("my texts"), bytes)), TEXTS);
  }

  @Test
  void anotherEncodingMustBeNamedAndNoFileIsLeft() throws IOException {
    byte[] latin = "one\r\n\r\ncafé\r\n".getBytes(ISO_8859_1);
    Outcome refused = embed(latin, "-o", folder.resolve("out.npy"));
    assertThat(refused.status()).isOne();
    assertThat(refused.err()).contains("line 3 of standard input is not UTF-8", "--encoding");
    assertThat(folder).isEmptyDirectory();
    assertEmbeds(embed(latin, "--json", "--encoding", "windows-1252"), List.of("one", "café"));
    assertThat(embed("one".getBytes(UTF_16LE), "--json").err())
        .contains("line 1", "--encoding UTF-16LE");
  }

  @Test
  void aCutIsReportedWithItsLine() {
    Outcome outcome = embed("123456789012\n\n1234567890123\n".getBytes(UTF_8), "--json", "-");
    assertThat(outcome.err())
        .contains("Line 3 is cut to the model's 12 tokens", "1 cut")
        .doesNotContain("Line 1");
    assertThat(rows(outcome).get(1).text).isEqualTo("1234567890123");
    assertThat(rows(outcome).get(1).embedding)
        .containsExactly(TinyEncoder.vector("123456789012"), within(1e-5f));
  }

  @Test
  void filesHoldARowForEachText() throws IOException {
    Path source =
        Files.write(
            folder.resolve("a.b.txt"), IntStream.range(0, 300).mapToObj(i -> "n" + i).toList());
    assertThat(embed(new byte[0], source).succeeded().out()).isEmpty();
    embed(new byte[0], source, "--output", folder.resolve("a.safetensors")).succeeded();

    ByteBuffer numpy =
        ByteBuffer.wrap(Files.readAllBytes(folder.resolve("a.b.npy")))
            .order(ByteOrder.LITTLE_ENDIAN);
    int start = 10 + numpy.getShort(8);
    assertThat(start % 64).isZero();
    assertThat(new String(numpy.array(), 0, start, ISO_8859_1))
        .startsWith("\u0093NUMPY")
        .contains("'<f4'", "(300, 16)")
        .endsWith("\n");
    var last = new float[16];
    numpy.position(start + 299 * 64).asFloatBuffer().get(last);
    assertThat(last).containsExactly(TinyEncoder.vector("n299"), within(1e-5f));

    ByteBuffer safe =
        ByteBuffer.wrap(Files.readAllBytes(folder.resolve("a.safetensors")))
            .order(ByteOrder.LITTLE_ENDIAN);
    int length = (int) safe.getLong();
    assertThat(
            JsonParser.parseString(new String(safe.array(), 8, length, UTF_8))
                .getAsJsonObject()
                .get("embeddings"))
        .isEqualTo(
            JsonParser.parseString("{dtype: F32, shape: [300, 16], data_offsets: [0, 19200]}"));
    assertThat(safe.position(8 + length)).isEqualTo(numpy.position(start));

    embed(new byte[0], source).assertRefused(2, "a.b.npy exists", "--output");
    embed(new byte[0], "-o", folder.resolve("a.b.npy")).succeeded();
    assertThat(Files.readString(folder.resolve("a.b.npy"), ISO_8859_1))
        .contains("(0, 16)")
        .hasSize(start);
  }

  @Test
  void wrongPathsAreOneLine() throws IOException {
    embed(new byte[0], "--json", folder.resolve("none")).assertRefused(1, "cannot read", "none");
    embed(new byte[0], "--json", folder).assertRefused(1, "cannot read");
    embed(new byte[0], "-o", folder.resolve("x.csv")).assertRefused(2, ".npy or .safetensors");
    embed(new byte[0], "-o", folder.resolve("none/x.npy")).assertRefused(2, "folder is missing");
    embed(new byte[0], "--json", "-o", "x.npy").assertRefused(2, "--json");
    Path both = Files.writeString(folder.resolve("x.npy"), "text");
    embed(new byte[0], both, "-o", both).assertRefused(2, "is the input");
  }

  @Test
  void aTraceNeverTakesThePlaceOfTheTexts() throws IOException {
    Path texts = Files.writeString(folder.resolve("texts.txt"), "[Chorus]\n");
    embed(new byte[0], "--trace", texts).assertRefused(2, "--trace", "holds something else");
    assertThat(texts).hasContent("[Chorus]");

    Path named = Files.writeString(folder.resolve("texts.json"), "one\n");
    embed(new byte[0], "--trace", named, "--json", named).assertRefused(2, "is the input");
    assertThat(named).hasContent("one");

    Path output = folder.resolve("vectors.npy");
    embed(new byte[0], "--trace", output, "-o", output).assertRefused(2, "is the output");
  }

  @Test
  void aTraceOfAnyNameReplacesAnEarlierOne() throws IOException {
    Path trace = Files.createFile(folder.resolve("timeline"));
    for (int run = 0; run < 2; run++) {
      embed("one".getBytes(UTF_8), "--json", "--trace", trace).succeeded();
      assertThat(trace).content().startsWith("[{");
    }
  }

  @Test
  void anUnknownEncodingIsNamed() {
    for (String name : List.of("latin9x", "no such")) {
      embed(new byte[0], "--json", "--encoding", name)
          .assertRefused(2, "no encoding is named '" + name + "'");
    }
  }

  @Test
  void aPipeGetsEachAnswerBeforeItSendsMore() {
    var out = new StringWriter();
    var pipe =
        new InputStream() {
          private InputStream sent = InputStream.nullInputStream();
          private int lines;

          @Override
          public int read(byte[] into, int start, int length) throws IOException {
            if (sent.available() == 0 && lines < 3) {
              assertThat(out.toString().lines()).hasSize(lines);
              sent = new ByteArrayInputStream((lines++ + "\r\n").getBytes(UTF_8));
            }
            return sent.read(into, start, length);
          }

          @Override
          public int read() throws IOException {
            var one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
          }
        };
    assertEmbeds(embed(pipe, out, "--json"), List.of("0", "1", "2"));
  }

  @Test
  void aLineWithNoEndIsRefused() throws IOException {
    var endless = new byte[TextLines.MAX_LINE + 1];
    Arrays.fill(endless, (byte) 'a');
    try (var lines = TextLines.of(new ByteArrayInputStream(endless), UTF_8)) {
      assertThatThrownBy(() -> lines.read(1, 1, false))
          .hasMessageContaining("line 1 of standard input is longer");
    }
  }

  @Test
  void onlyLongWorkShowsProgress() throws IOException {
    Path source = Files.writeString(folder.resolve("texts"), "text\n".repeat(100));
    var err = new StringWriter();
    var terminal =
        new Terminal(
            InputStream.nullInputStream(),
            new PrintWriter(new StringWriter()),
            new PrintWriter(err),
            false,
            false);
    var clock = new AtomicLong();
    try (var file = TextLines.of(source, UTF_8);
        var piped = TextLines.of(terminal.in(), UTF_8);
        var bar = new EmbedProgress(terminal, file, clock::get);
        var count = new EmbedProgress(terminal, piped, clock::get)) {
      file.read(100, 1000, false);
      bar.show(100);
      count.show(100);
      assertThat(err.toString()).isEmpty();
      clock.set(TimeUnit.SECONDS.toNanos(4));
      bar.show(100);
      count.show(100);
      count.show(101);
    }
    assertThat(err.toString()).contains("####] 100%", "100 texts, 25 a second").hasLineCount(2);
  }
}
