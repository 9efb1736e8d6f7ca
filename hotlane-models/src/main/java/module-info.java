/** Hugging Face language and embedding models. */
module dev.hotlane.models {
  requires transitive dev.hotlane;
  requires ai.djl.tokenizers;
  requires com.google.gson;
  requires jinjava;
  requires static org.jspecify;

  // The tokenizer and Jinjava have no descriptors in which to ask for these.
  requires com.fasterxml.jackson.databind;
  requires com.fasterxml.jackson.dataformat.yaml;
  requires com.fasterxml.jackson.datatype.jdk8;
  requires java.desktop;
  requires java.logging;
  requires org.apache.commons.lang3;
  requires org.slf4j;

  exports dev.hotlane.models;

  // A template's functions are called by reflection.
  opens dev.hotlane.models to
      jinjava;
}
