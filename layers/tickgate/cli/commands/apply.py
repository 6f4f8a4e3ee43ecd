"""`tickgate apply`."""

from typing import Annotated

from typer import Option, Typer

from tickgate.cli.arguments import DryRun, File, Wait, Yes
from tickgate.cli.files.applying import Options, apply_document
from tickgate.cli.files.document import read_document
from tickgate.cli.files.source import Source
from tickgate.cli.session import Session, command

app = Typer()


@command(app, "apply")
def apply(
    session: Session,
    file: File,
    dry_run: DryRun = False,
    prune: Annotated[
        bool, Option("--prune", help="Delete what a section lacks. Never deletes a tenant.")
    ] = False,
    wait: Wait = False,
    each: Annotated[
        bool, Option("--each", help="Show every change and note, even one that is repeated.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Make shared limits, plans, tenants and their definitions match a file.

    The whole file is checked before anything is written. A pause is never lifted.
    """
    source = Source.read(file)
    document = read_document(source, session.clock.now())
    apply_document(session, source, document, Options(dry_run, prune, yes, wait, each))
