/** An example that embeds a text data set on Apache Spark. */
@NullMarked
package dev.hotlane.spark;

import org.jspecify.annotations.NullMarked;
