package dev.hotlane.cli;

import dev.hotlane.HotlaneException;
import dev.hotlane.cli.bench.BenchCommand;
import dev.hotlane.cli.daemon.DaemonCommand;
import dev.hotlane.cli.share.RunCommand;
import dev.hotlane.cli.share.Shell;
import dev.hotlane.cli.share.StatusCommand;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point: picks a command, and turns any failure into one line and a status. */
@Command(
    name = "hotlane",
    description = "Eager tensor code on a resident GPU kernel.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    usageHelpWidth = 100,
    scope = ScopeType.INHERIT)
public final class Main {
  private static final List<String> COMMANDS =
      List.of("generate", "chat", "embed", "doctor", "bench", "run", "status", "daemon");

  @Option(
      names = "--stack-trace",
      scope = ScopeType.INHERIT,
      description = "After an error, also print where it came from.")
  boolean stackTrace;

  private final Terminal terminal;

  private Main(Terminal terminal) {
    this.terminal = terminal;
  }

  /** Runs a command, and exits with its status. */
  public static void main(String[] arguments) {
    Terminal terminal = Terminal.system();
    int status = run(terminal, arguments);
    Shell.exit(terminal.out(), status);
    System.exit(status);
  }

  static int run(Terminal terminal, String... arguments) {
    return new Main(terminal).execute(arguments);
  }

  private int execute(String[] arguments) {
    var commands = new CommandLine(this);
    // Setting a command up takes time, so the others are left out when the first word names one.
    boolean named = arguments.length > 0 && COMMANDS.contains(arguments[0]);
    for (String name : named ? List.of(arguments[0]) : COMMANDS) {
      commands.addSubcommand(name, create(name));
    }
    if (!named) {
      commands.addSubcommand(new CompletionCommand(commands));
    }
    commands
        .setOut(terminal.out())
        .setErr(terminal.err())
        // A prompt may begin with '@'.
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler((e, _) -> misuse(e))
        .setExecutionExceptionHandler((e, _, _) -> fail(e));
    try {
      int status = commands.execute(arguments);
      if (terminal.out().checkError() && status == ExitCode.OK) {
        throw new IOException("cannot write to standard output");
      }
      return status;
    } catch (IOException | LinkageError | VirtualMachineError e) {
      return fail(e);
    }
  }

  private Object create(String name) {
    return switch (name) {
      // Everything from the program's name on is the program's, options included.
      case "run" ->
          new CommandLine(new RunCommand(terminal.out(), terminal.err())).setStopAtPositional(true);
      case "status" -> new StatusCommand(terminal.out());
      case "daemon" -> new DaemonCommand(terminal.err());
      default -> createComputing(name, VectorModule.load());
    };
  }

  private Object createComputing(String name, boolean vectors) {
    return switch (name) {
      case "generate" -> new GenerateCommand(terminal);
      case "chat" -> new ChatCommand(terminal);
      case "embed" -> new EmbedCommand(terminal);
      case "doctor" -> new DoctorCommand(terminal, vectors);
      case "bench" -> new BenchCommand(terminal.out(), terminal.err());
      default -> throw new IllegalStateException(name);
    };
  }

  private int misuse(ParameterException e) {
    String command = e.getCommandLine().getCommandSpec().qualifiedName();
    String hint = e instanceof UnmatchedArgumentException unmatched ? hint(unmatched) : "";
    complain("%s%s; see '%s --help'".formatted(e.getMessage(), hint, command));
    return ExitCode.USAGE;
  }

  private static String hint(UnmatchedArgumentException e) {
    if (!e.isUnknownOption() && e.getCommandLine().getCommand() instanceof GenerateCommand) {
      return "; put the prompt in quotes";
    }
    List<String> near = e.getSuggestions();
    return near.isEmpty() ? "" : "; perhaps " + String.join(" or ", near);
  }

  private int fail(Throwable failure) {
    complain(
        switch (failure) {
          // Its message would be just a path.
          case FileSystemException e when e.getReason() == null -> e.toString();
          case HotlaneException _, IllegalArgumentException _, IOException _ ->
              Objects.requireNonNullElse(failure.getMessage(), failure.toString());
          case OutOfMemoryError _ -> failure + "; HOTLANE_JAVA_OPTS=-Xmx16g, say, allows more";
          default -> failure + (stackTrace ? "" : "; --stack-trace shows where");
        });
    if (stackTrace) {
      failure.printStackTrace(terminal.err());
      terminal.err().flush();
    }
    return failure instanceof IllegalArgumentException ? ExitCode.USAGE : ExitCode.SOFTWARE;
  }

  private void complain(String message) {
    terminal
        .err()
        .println("hotlane: " + message.replaceAll("\\s*\\p{Cc}[\\s\\p{Cc}]*", " ").strip());
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"hotlane " + Objects.requireNonNullElse(version, "(unpackaged)")};
    }
  }
}
