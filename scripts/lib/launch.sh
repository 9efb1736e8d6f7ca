# shellcheck shell=bash
# Starts Java in the same way from a checkout and from a bundle.

# Without these the tokenizer's library sends telemetry and downloads a CUDA build.
export OPT_OUT_TRACKING=true RUST_FLAVOR=cpu

# In an ASCII locale the JVM would turn every other character of an argument or a path into '?'.
case $(locale charmap 2>/dev/null) in
  '' | ANSI_X3.4-1968 | US-ASCII | ASCII) export LC_ALL=C.UTF-8 ;;
esac

# The JVM's own messages go to stderr, since stdout carries results.
java_flags=(-Xlog:disable -Xlog:all=warning:stderr -Xlog:jfr+startup=error:stderr --sun-misc-unsafe-memory-access=allow)

# Tensor data lives outside the heap and handles die young, so the serial collector has the cheapest
# barriers, short pauses, and no threads that compete with ours. What survives one collection is
# weights' handles and the pool, which would otherwise be copied fifteen times, for milliseconds each.
if [[ ! "${HOTLANE_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-}" =~ \+Use[[:alnum:]]+GC ]]; then
  java_flags+=(-XX:+UseSerialGC -XX:MaxTenuringThreshold=1)
fi

# The first touch of a page is dear, most of all in a virtual machine. A young generation of modest
# size is soon warm, and huge pages make the touches few.
if [[ ! "${HOTLANE_JAVA_OPTS:-} ${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-}" =~ -Xm[nx] ]]; then
  java_flags+=(-XX:MaxNewSize=256m)
fi
if grep -qsE '\[(always|madvise)\]' /sys/kernel/mm/transparent_hugepage/enabled; then
  java_flags+=(-XX:+UseTransparentHugePages)
fi

read -r -a extra_flags <<<"${HOTLANE_JAVA_OPTS:-}"
java_flags+=(${extra_flags[@]+"${extra_flags[@]}"})

# launch JAVA_HOME JAR BASELINES [ARGUMENT...] becomes the command line.
launch() {
  if [[ -t 0 ]]; then java_flags+=(-Dhotlane.tty.in=true); fi
  if [[ -t 2 ]]; then java_flags+=(-Dhotlane.tty.err=true); fi
  if [[ ${4-} == run ]]; then
    # Every queued program has one of these JVMs beside it. The JVM options in the environment are
    # the program's, and may name an agent or a debugger's port.
    unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS
    java_flags=(-Xms8m -XX:TieredStopAtLevel=1 "${java_flags[@]}" -XX:-UseTransparentHugePages)
  fi
  exec "$1/bin/java" "${java_flags[@]}" "-Dhotlane.baselines=$3" -jar "$2" "${@:4}"
}
