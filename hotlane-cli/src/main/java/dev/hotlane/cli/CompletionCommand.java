package dev.hotlane.cli;

import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** {@code hotlane completion}. */
@Command(
    name = "completion",
    description = "Print the completion script for bash and zsh: source <(hotlane completion)")
final class CompletionCommand implements Runnable {
  private final CommandLine commands;

  CompletionCommand(CommandLine commands) {
    this.commands = commands;
  }

  @Override
  public void run() {
    commands.getOut().print(AutoComplete.bash(commands.getCommandName(), commands));
  }
}
