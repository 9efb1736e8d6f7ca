/** Fetches NVIDIA's compiler and linker, for {@code hotlane doctor --fix}. */
@NullMarked
package dev.hotlane.cli.install;

import org.jspecify.annotations.NullMarked;
