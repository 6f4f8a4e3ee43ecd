"""The pytest plugin. It imports nothing heavy until a test asks for the fixture."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from tickgate_local.kit import Kit


@pytest.fixture
def tickgate(monkeypatch: pytest.MonkeyPatch) -> Iterator["Kit"]:
    """The real engine, in this process, on a fake clock. All of AWS is moto meanwhile."""
    try:
        from moto import mock_aws
    except ImportError:
        pytest.fail("the tickgate fixture needs: pip install 'tickgate[local]'", pytrace=False)
    from tickgate_local import cloud, mends
    from tickgate_local.kit import ADMIN_KEY, Kit

    for name in [name for name in os.environ if name.startswith("AWS_") and "PROFILE" in name]:
        monkeypatch.delenv(name)
    if "AWS_DEFAULT_REGION" not in os.environ:
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    mends.install()
    with mock_aws():
        yield Kit(cloud.create(ADMIN_KEY))
