/** An engine for the Deep Java Library. Programs use it through DJL's own interfaces. */
module dev.hotlane.djl {
  requires transitive ai.djl.api;
  requires dev.hotlane;
  requires static org.jspecify;

  // DJL has no descriptor in which to ask for these.
  requires com.google.gson;
  requires java.desktop;
  requires org.apache.commons.compress;
  requires org.slf4j;

  provides ai.djl.engine.EngineProvider with
      dev.hotlane.djl.HotlaneEngineProvider;
}
