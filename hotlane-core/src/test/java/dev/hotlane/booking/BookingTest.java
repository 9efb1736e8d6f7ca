package dev.hotlane.booking;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.admit.Demand;
import dev.hotlane.admit.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BookingTest {
  @Test
  void aDaemonWhoseSocketOutlivesItsConnectionIsStillMissed(@TempDir Path folder) throws Exception {
    var address = new Address(folder.resolve("socket"), true);
    var demand = new Demand(new Resources(1, 1, 1, 1, 1), false, 0, Set.of());
    var request = new Request("a", demand, new ProcessId(1, 1), false, "user", "label");
    var seemedThere = new CompletableFuture<Boolean>();
    var missed = new CompletableFuture<Boolean>();
    try (var daemon = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      daemon.bind(UnixDomainSocketAddress.of(address.socket()));
      var listener =
          new Booking.Listener() {
            @Override
            public void lost(boolean onDemand) {
              try (daemon) {
                seemedThere.complete(Connection.answers(address));
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            }

            @Override
            public void absent(boolean onDemand) {
              missed.complete(onDemand);
            }
          };
      try (var _ = Booking.open(address, request, listener).orElseThrow()) {
        daemon.accept().close();
        assertThat(missed.get(1, TimeUnit.MINUTES)).isTrue();
        assertThat(seemedThere).isCompletedWithValue(true);
      }
    }
  }
}
