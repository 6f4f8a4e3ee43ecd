"""Tickgate installed as a user would, into new environments outside the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.deployed import tools


def interpreter(version):
    """A pyenv shim is on the path even for a version that it will not run, so each is tried."""
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for candidate in filter(None, [shutil.which(name), *pyenv.glob(f"versions/*/bin/{name}")]):
        if tools.run(candidate, "-V", check=False).returncode == 0:
            return candidate
    return pytest.skip(f"there is no {name} on PATH or under pyenv")


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """Both are made from the working tree, so that uncommitted changes are tested too."""
    repository, dist = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("dist")
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={tools.ROOT}"]
    tools.run("git", "init", repository)
    tools.run(*git, "add", "--all", cwd=tools.ROOT)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    tools.run(*git, *identity, "commit", "--no-gpg-sign", "--message=Working tree")
    # By way of the sdist, which shows that it is complete too.
    tools.run("uv", "build", "--out-dir", dist, tools.ROOT)
    (wheel,) = dist.glob("*.whl")
    return {"wheel": wheel.as_uri(), "git": f"git+{repository.as_uri()}"}


class Project:
    """A user's folder, with an activated environment."""

    def __init__(self, folder, python, source):
        self.folder, self._source, self._home = folder, source, folder / ".venv"
        tools.run("uv", "venv", "--python", python, self._home)
        path = os.pathsep.join([str(self._home / "bin"), os.environ["PATH"]])
        self.variables = tools.environment(PATH=path)
        self.variables.pop("PYTHONPATH", None)

    def install(self, requirement, *more):
        wanted = f"{requirement} @ {self._source}"
        tools.run("uv", "pip", "install", "--python", self._home, wanted, *more, cwd=self.folder)

    def run(self, program, *arguments, check=True):
        command = self._home / "bin" / program, *arguments
        return tools.run(*command, env=self.variables, cwd=self.folder, check=check)

    def start(self, program, *arguments):
        command = self._home / "bin" / program, *arguments
        return subprocess.Popen(
            command, env=self.variables, cwd=self.folder, stdout=subprocess.PIPE, text=True
        )


@pytest.fixture(params=["wheel-3.11", "wheel-3.13", "git-3.11", "git-3.13"])
def project(request, sources, tmp_path):
    source, version = request.param.split("-")
    yield Project(tmp_path, interpreter(version), sources[source])
    shutil.rmtree(tmp_path / ".venv")
