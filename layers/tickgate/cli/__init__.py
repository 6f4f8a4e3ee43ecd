"""The `tickgate` command."""

from importlib import import_module
from importlib.metadata import entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

# To add a command, give it a line here, and a module in commands/ like that of `status`.
# A module is imported only when its command is used, which keeps `--help` quick.
COMMANDS = {
    "status": ("status", "Show the scheduler's health, waiting lines and failures."),
    "explain": ("explain", "Say why a trigger did or did not run."),
    "preview": ("preview", "Show when a schedule would fire, offline."),
    "runs": ("runs", "List, follow, enqueue, cancel and retry runs."),
    "triggers": ("triggers", "Create, pause, run and backfill triggers."),
    "jobs": ("jobs", "List declared jobs, and store tenants' own."),
    "calendars": ("calendars", "Keep the times when triggers must not fire."),
    "tenants": ("tenants", "Onboard, limit, pause and erase tenants."),
    "plans": ("plans", "Define settings and triggers once, for many tenants."),
    "shared-limits": ("shared_limits", "Limit what all tenants use together."),
    "keys": ("keys", "Mint and revoke API keys."),
    "schedulers": ("schedulers", "Create and pause schedulers."),
    "apply": ("apply", "Make definitions match a YAML file."),
    "export": ("export", "Write definitions as a YAML file."),
    "import": ("importing", "Convert a crontab or EventBridge schedules."),
    "cost": ("cost", "Estimate a month's AWS bill, offline."),
}


class _OnDemand(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        stubs = {name: TyperCommand(name, help=text) for name, (_, text) in COMMANDS.items()}
        self.commands = {**self.commands, **stubs}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in COMMANDS:
            module, summary = COMMANDS[name]
            app = _plain_typer(add_completion=False)
            app.add_typer(
                import_module(f"{__name__}.commands.{module}").app, name=name, help=summary
            )
            group = typer.main.get_group(app).commands[name]
            assert isinstance(group, TyperGroup)
            group.no_args_is_help = True
            self.commands[name] = group.commands.get(name, group)
        return super().resolve_command(ctx, args)


def _plain_typer(**options: Any) -> typer.Typer:
    """Rich would take as long to load as all the rest, and read markup in what users type."""
    return typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, **options)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"tickgate {version('tickgate')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A multi-tenant job scheduler.

    Commands reach the API at TICKGATE_URL with the key in TICKGATE_KEY.
    """


def build() -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    app = _plain_typer(
        name="tickgate", cls=_OnDemand, no_args_is_help=True, context_settings=settings
    )
    app.callback()(_root)
    # These are always loaded, so each imports what it needs only when it is run.
    for command in entry_points(group="tickgate.commands"):
        app.command(command.name)(command.load())
    return app


def main() -> None:
    build()(prog_name="tickgate")
