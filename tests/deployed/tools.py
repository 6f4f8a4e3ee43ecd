"""The pinned tools that these tests install for themselves under .build/."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
BUILD = ROOT / ".build"
BIN = Path(sys.executable).parent

# No client may look for a real account. Port 9 is closed; an emulator's address replaces it.
LOOPBACK = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_ENDPOINT_URL_S3": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "CDK_DISABLE_CLI_TELEMETRY": "true",
    "CDK_DISABLE_VERSION_CHECK": "true",
}


def environment(**extra):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "TICKGATE_"))}
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    return inherited | LOOPBACK | {"PATH": path} | {k: str(v) for k, v in extra.items()}


def run(*command, env=None, check=True, **options):
    done = subprocess.run(
        command, env=env or environment(), capture_output=True, text=True, check=False, **options
    )
    assert not (check and done.returncode), f"{command} failed:\n{done.stdout}\n{done.stderr}"
    return done


def ministack_python():
    """The emulator runs Lambdas on this interpreter, which is the same version as the tests'."""
    home = BUILD / f"ministack-{sys.version_info.major}.{sys.version_info.minor}"
    if not home.exists():
        run("uv", "venv", "--python", sys.executable, home)
    run("uv", "pip", "sync", "--compile-bytecode", "--python", home, HERE / "ministack.txt")
    return home / "bin" / "python"


def node_modules():
    home = BUILD / "node"
    installed = home / "installed.json"
    lock = HERE / "package-lock.json"
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        home.mkdir(parents=True, exist_ok=True)
        for file in (lock, HERE / "package.json"):
            shutil.copy(file, home)
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=home)
        shutil.copy(lock, installed)
    return home / "node_modules"
