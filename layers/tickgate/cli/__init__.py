"""The `tickgate` command."""

from importlib.metadata import entry_points

import typer


def main() -> None:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="A multi-tenant job scheduler.")(lambda: None)
    # A command's module is light: it imports what it needs only when it is run.
    for command in entry_points(group="tickgate.commands"):
        app.command(command.name)(command.load())
    app()
