import json
import sys

import pytest

from tests.deployed import tools


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(tools.HERE):
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session")
def team_assembly(tmp_path_factory):
    """What user_app.py synthesizes. A finding of cdk-nag's that is not acknowledged fails it."""
    outdir = tmp_path_factory.mktemp("team")
    tools.run(sys.executable, tools.HERE / "user_app.py", outdir, cwd=tools.ROOT)
    return outdir


@pytest.fixture(scope="session")
def team_resources(team_assembly):
    return json.loads((team_assembly / "Team.template.json").read_text())["Resources"]
