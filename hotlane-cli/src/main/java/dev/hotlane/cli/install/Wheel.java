package dev.hotlane.cli.install;

import java.io.IOException;
import java.util.List;

/** One of NVIDIA's packages. Its hash is pinned, so no index or mirror needs to be trusted. */
record Wheel(String project, String version, String machine, String sha256) {
  private static final List<Wheel> KNOWN =
      List.of(
          new Wheel(
              "nvidia-cuda-nvrtc",
              "13.0.88",
              "x86_64",
              "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575"),
          new Wheel(
              "nvidia-nvjitlink",
              "13.0.88",
              "x86_64",
              "13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b"),
          new Wheel(
              "nvidia-cuda-nvrtc",
              "13.0.88",
              "aarch64",
              "d27f20a0ca67a4bb34268a5e951033496c5b74870b868bacd046b1b8e0c3267b"),
          new Wheel(
              "nvidia-nvjitlink",
              "13.0.88",
              "aarch64",
              "e931536ccc7d467a98ba1d8b89ff7fa7f1fa3b13f2b0069118cd7f47bff07d0c"),
          new Wheel(
              "nvidia-cuda-nvrtc-cu12",
              "12.9.86",
              "x86_64",
              "210cf05005a447e29214e9ce50851e83fc5f4358df8b453155d5e1918094dcb4"),
          new Wheel(
              "nvidia-nvjitlink-cu12",
              "12.9.86",
              "x86_64",
              "e3f1171dbdc83c5932a45f0f4c99180a70de9bd2718c1ab77d14104f6d7147f9"),
          new Wheel(
              "nvidia-cuda-nvrtc-cu12",
              "12.9.86",
              "aarch64",
              "096d4de6bda726415dfaf3198d4f5c522b8e70139c97feef5cd2ca6d4cd9cead"),
          new Wheel(
              "nvidia-nvjitlink-cu12",
              "12.9.86",
              "aarch64",
              "994a05ef08ef4b0b299829cde613a424382aff7efb08a7172c1fa616cc3af2ca"));

  /** NVRTC and the linker that goes with it, for a system as Java names it. */
  static List<Wheel> of(int cudaMajor, String system, String architecture) throws IOException {
    String machine = architecture.equals("amd64") ? "x86_64" : architecture;
    List<Wheel> wheels =
        KNOWN.stream()
            .filter(wheel -> wheel.machine.equals(machine))
            .filter(wheel -> wheel.version.startsWith(cudaMajor + "."))
            .toList();
    if (!system.equals("Linux") || wheels.isEmpty()) {
      throw new IOException(
          "a GPU needs Linux on x86-64 or Arm, and this is %s on %s; the CPU needs nothing installed"
              .formatted(system, architecture));
    }
    return wheels;
  }

  /** Whether a file's name or address is this wheel's. */
  boolean isAt(String address) {
    return address.contains(project.replace('-', '_') + "-" + version + "-")
        && address.contains("manylinux")
        && address.contains(machine + ".whl");
  }

  @Override
  public String toString() {
    return project + " " + version;
  }
}
