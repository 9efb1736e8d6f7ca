package dev.hotlane.plan;

import java.util.List;

/**
 * How a job runs: steps to issue in order, and each buffer's place in one piece of memory. Two
 * buffers share bytes only if the streams and waits already put every use of one before the other.
 *
 * @param offsets for each buffer; that of one which is never used means nothing
 * @param peakBytes the size of the piece
 * @param nanos how long the job takes by the guessed costs, alone on a card
 */
public record Plan(
    List<Action> actions, int streams, List<Long> offsets, long peakBytes, long nanos) {

  public enum Kind {
    UPLOAD,
    LAUNCH,
    DOWNLOAD
  }

  /**
   * One step. Steps are numbered from 1.
   *
   * @param subject the launch, or the buffer that is copied
   * @param waits earlier steps on other streams, none of them implied by the rest
   */
  public record Action(Kind kind, int subject, int stream, List<Long> waits) {
    /** The buffers that it touches. */
    public List<Integer> uses(Graph graph) {
      return kind == Kind.LAUNCH ? graph.launches().get(subject).uses() : List.of(subject);
    }

    public String label(Graph graph) {
      return switch (kind) {
        case UPLOAD -> "upload " + graph.buffers().get(subject).label();
        case LAUNCH -> graph.launches().get(subject).label();
        case DOWNLOAD -> "download " + graph.buffers().get(subject).label();
      };
    }

    /** A guess at its time, in nanoseconds. */
    public long cost(Graph graph) {
      return kind == Kind.LAUNCH
          ? graph.launches().get(subject).cost()
          : Hazards.copyCost(graph.buffers().get(subject));
    }
  }
}
