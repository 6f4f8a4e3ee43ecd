"""What the README says of each extra is true of the packaged product."""

import json
import re
import shlex
from zipfile import ZipFile

import urllib3

from tests.deployed.tools import BIN, ROOT
from tests.docs.test_pages import examples

README = (ROOT / "README.md").read_text()
ASSETS = sorted((ROOT / "layers/tickgate/api/static").glob("*/*"))


def command(start):
    """The README's command that starts with these words, less any `&` and comment."""
    line = re.search(rf"^\$ ({re.escape(start)}[^#&\n]*)", README, re.MULTILINE)[1]
    return shlex.split(line)


def save_the_examples(project):
    (project.folder / "myjobs.py").write_text(examples("README.md")[0])
    (project.folder / "test_mine.py").write_text(examples("docs/testing.md")[0])


def test_the_local_extra_fires_the_readmes_job_serves_the_dashboard_and_has_the_fixture(project):
    project.install("tickgate[local]", "pytest")
    save_the_examples(project)
    project.variables.update([command("export TICKGATE_KEY")[1].split("=")])

    # The README's port may be someone else's here.
    with project.start(*command("tickgate dev"), "--port", "0") as dev:
        try:
            url = re.fullmatch(r"Tickgate is ready at (\S+)\n", dev.stdout.readline())[1]
            project.variables["TICKGATE_URL"] = url
            assert project.run(*command("python myjobs.py")).stdout == "succeeded\n"
            assert "weekly" in project.run("tickgate", "triggers", "list", "acme").stdout
            assert "<title>Tickgate" in urllib3.request("GET", url).data.decode()
            for file in ASSETS:
                served = urllib3.request("GET", f"{url}/static/any/{file.parent.name}/{file.name}")
                assert served.data == file.read_bytes()
        finally:
            dev.terminate()
        assert "report 8 for acme" in dev.stdout.read()

    assert re.search(r"\d passed", project.run("pytest", "-q").stdout)


def test_the_cdk_extra_synthesizes_the_readmes_stack(project):
    project.install("tickgate[cdk]")
    (project.folder / "src").mkdir()
    (project.folder / "src/myjobs.py").write_text(examples("README.md")[0])
    (project.folder / "requirements.txt").write_text("tickgate[cdk]\nmarkupsafe\n")
    construct = re.search(r"^```py\n(.*?)^```", README, re.DOTALL | re.MULTILINE)[1]
    (project.folder / "app.py").write_text(
        "from aws_cdk import App, Stack\n"
        "app = App(outdir='cdk.out')\n"
        f"stack = Stack(app, 'Mine')\n{construct}app.synth()\n"
    )
    project.variables["JSII_NODE"] = str(BIN / "node")

    project.run("python", "app.py")

    out = project.folder / "cdk.out"
    resources = json.loads((out / "Mine.template.json").read_text())["Resources"].values()
    handlers = {resource.get("Properties", {}).get("Handler") for resource in resources}
    assert "tickgate_functions.executor.handler" in handlers
    packed = set()
    for package in out.glob("asset.*.zip"):
        with ZipFile(package) as archive:
            packed.update(archive.namelist())
    assert {"myjobs.py", "markupsafe/__init__.py", "python/tickgate/worker/guard.py"} <= packed


def test_without_an_extra_the_rest_works_and_what_needs_one_says_how_to_install_it(project):
    project.install("tickgate", "pytest")
    save_the_examples(project)

    assert "Monday" in project.run("tickgate", "preview", "0 9 * * MON").stdout
    project.run("python", "-c", "import myjobs")
    for extra, *needing in [
        ("local", "tickgate", "dev"),
        ("local", "pytest"),
        ("cdk", "python", "-c", "import tickgate_cdk"),
    ]:
        refused = project.run(*needing, check=False)
        assert refused.returncode == 1
        assert f"pip install 'tickgate[{extra}]'" in refused.stdout + refused.stderr
