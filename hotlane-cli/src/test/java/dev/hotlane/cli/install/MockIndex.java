package dev.hotlane.cli.install;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** Serves files on loopback. */
final class MockIndex implements AutoCloseable {
  final Map<String, byte[]> files = new ConcurrentHashMap<>();
  final List<String> headers = new CopyOnWriteArrayList<>();

  /** The path whose answer breaks off. */
  volatile String broken = "";

  private final ServerSocket server = new ServerSocket(0, 8, InetAddress.ofLiteral("127.0.0.1"));

  MockIndex() throws IOException {
    Thread.ofPlatform().daemon().start(this::serve);
  }

  String host() {
    return "127.0.0.1:" + server.getLocalPort();
  }

  private void serve() {
    while (!server.isClosed()) {
      try (Socket client = server.accept()) {
        var in = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
        List<String> request = in.lines().takeWhile(line -> !line.isEmpty()).toList();
        headers.addAll(request);
        String path = request.getFirst().split(" ", -1)[1];
        byte[] body = files.getOrDefault(path, new byte[0]);
        String head =
            "HTTP/1.1 %d X\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
                .formatted(files.containsKey(path) ? 200 : 404, body.length);
        var out = client.getOutputStream();
        out.write(head.getBytes(UTF_8));
        out.write(body, 0, path.equals(broken) ? body.length / 2 : body.length);
      } catch (IOException _) {
        // The client left, or the server was closed.
      }
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
