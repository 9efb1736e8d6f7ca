/** Only the module path needs this file. */
module demo {
  requires dev.hotlane.djl;
  requires dev.hotlane.models;
}
