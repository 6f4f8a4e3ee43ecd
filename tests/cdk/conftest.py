import pytest
from aws_cdk import App, Stack


@pytest.fixture(scope="session")
def new_stack(tmp_path_factory):
    """Stacks that skip bundling, as under `cdk ls`. tests/deployed builds the real packages."""

    def create(name="Test", **options):
        outdir = str(tmp_path_factory.mktemp("cdk.out"))
        return Stack(App(outdir=outdir, context={"aws:cdk:bundling-stacks": []}), name, **options)

    return create
