"""`tickgate import`."""

from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from tickgate.base.validation import Model
from tickgate.cli.arguments import Output, named
from tickgate.cli.files.conversion import Conversion
from tickgate.cli.files.crontab import convert_crontab
from tickgate.cli.files.eventbridge import convert_schedules
from tickgate.cli.files.export import deliver
from tickgate.cli.files.source import Source
from tickgate.cli.output.layout import counted
from tickgate.cli.session import Refused, Session, command
from tickgate.client.transport import given
from tickgate.models.fields import Id, Name
from tickgate.schedules.zones import zone_name

app = Typer()


class _Names(Model):
    tenant: Id
    job: Name | None


@command(app, "import", without=("url", "scheduler"))
def import_file(
    session: Session,
    file: Annotated[str, Argument(metavar="FILE", help="Or - for standard input.")],
    tenant: Annotated[str, Option(metavar="ID", help="Whose triggers these will be.")],
    job: Annotated[
        str | None, named("Your job for every trigger to run. A crontab or a rule needs one.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="That of the machine that ran the crontab.")
    ] = None,
    system: Annotated[
        bool, Option("--system", help="The crontab has a user field, as /etc/crontab does.")
    ] = False,
    output: Output = None,
) -> None:
    """Turn a crontab, or EventBridge's schedules or rules as JSON, into a file for `apply`.

    Every trigger is paused. This needs no server. Exits 1 if a schedule had to be left out.
    """
    _Names(tenant=tenant, job=job)
    source = Source.read(file)
    conversion = Conversion(source, session.clock.now())
    if source.text.lstrip().startswith(("{", "[")):
        if timezone or system:
            raise BadParameter("--timezone and --system are for crontabs, and this is JSON")
        convert_schedules(conversion, job)
    elif job:
        convert_crontab(conversion, job, timezone and zone_name(timezone), system)
    else:
        advice = f"{source.name} is not JSON, so as a crontab it needs a job that takes `command`"
        raise BadParameter(advice, param_hint="--job")
    if not conversion.triggers:
        raise Refused(*conversion.notes, f"{source.name}: there is no schedule to import")
    sections = given(jobs=conversion.jobs or None, triggers=conversion.triggers)
    deliver(session, {"tenants": {tenant: sections}}, conversion.notes, output)
    if conversion.left_out:
        raise session.fail(f"{counted(conversion.left_out, 'schedule')} had to be left out")
