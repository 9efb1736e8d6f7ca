package dev.hotlane.cli.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.hotlane.models.DownloadListener;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.regex.Pattern;

/**
 * A Python package index, in the "simple" form that pip reads: a page of links for each project.
 */
record Index(URI root, DownloadListener progress) implements Source {
  private static final Pattern LINK = Pattern.compile("href=[\"']([^\"'#]+)");
  private static final int TIMEOUT_MILLIS = 60_000;
  private static final int MAX_PAGE_BYTES = 16 << 20;
  private static final long MAX_WHEEL_BYTES = 1 << 30;

  /** The error leaves the text out, since it may hold a password. */
  static Index at(String address, DownloadListener progress) {
    String problem = "the package index must be an address of the form http[s]://host[/path]";
    URI root;
    try {
      root = URI.create(address.replaceFirst("/*$", "/"));
    } catch (IllegalArgumentException _) {
      throw new IllegalArgumentException(problem);
    }
    if (root.getHost() == null || !String.valueOf(root.getScheme()).matches("https?")) {
      throw new IllegalArgumentException(problem);
    }
    return new Index(root, progress);
  }

  @Override
  public Path fetch(Wheel wheel, Path folder) throws IOException {
    try {
      return download(wheel, find(wheel), folder.resolve(wheel.project() + ".whl"));
    } catch (IOException | IllegalArgumentException e) {
      String reason = e.getClass() == IOException.class ? e.getMessage() : e.toString();
      throw new IOException(
          "cannot fetch %s from %s (%s)".formatted(wheel, root.getHost(), reason), e);
    }
  }

  private URI find(Wheel wheel) throws IOException {
    HttpURLConnection page = get(root.resolve(wheel.project() + "/"));
    try (InputStream in = page.getInputStream()) {
      return LINK.matcher(new String(in.readNBytes(MAX_PAGE_BYTES), UTF_8))
          .results()
          .map(link -> link.group(1).replace("&amp;", "&"))
          .filter(wheel::isAt)
          .findFirst()
          .map(URI.create(page.getURL().toString())::resolve)
          .orElseThrow(() -> new IOException("it lists no such file for " + wheel.machine()));
    }
  }

  private Path download(Wheel wheel, URI address, Path file) throws IOException {
    HttpURLConnection connection = get(address);
    long total = connection.getContentLengthLong();
    long received = 0;
    try (InputStream in = connection.getInputStream();
        OutputStream out = Files.newOutputStream(file)) {
      byte[] buffer = new byte[1 << 18];
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        out.write(buffer, 0, count);
        received += count;
        if (received > MAX_WHEEL_BYTES) {
          throw new IOException("the file is far too large");
        }
        progress.onProgress(wheel.toString(), received, total);
      }
    }
    return file;
  }

  private HttpURLConnection get(URI address) throws IOException {
    if (!(address.toURL().openConnection() instanceof HttpURLConnection connection)) {
      throw new IOException("it links to a " + address.getScheme() + ": address");
    }
    connection.setConnectTimeout(TIMEOUT_MILLIS);
    connection.setReadTimeout(TIMEOUT_MILLIS);
    connection.setRequestProperty("Accept", "text/html, */*;q=0.1");
    if (root.getUserInfo() != null && isOnTheIndex(address)) {
      String login = Base64.getEncoder().encodeToString(root.getUserInfo().getBytes(UTF_8));
      connection.setRequestProperty("Authorization", "Basic " + login);
    }
    if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
      throw new IOException("HTTP status " + connection.getResponseCode());
    }
    return connection;
  }

  private boolean isOnTheIndex(URI address) {
    return root.getScheme().equals(address.getScheme())
        && root.getHost().equalsIgnoreCase(address.getHost())
        && root.getPort() == address.getPort();
  }
}
