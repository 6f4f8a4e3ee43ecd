"""Which files of a folder are deployed."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

Files = dict[str, Path]
"""From a path inside a package to the file that goes there."""

# `.*` covers .git, .env, .venv, .tickgate, .aws and whichever tool comes next.
NEVER_SHIPPED = (".*", "*.env", "*.pyc", "__pycache__", "cdk.out", "node_modules")
PACKAGES_FOLDER = ".tickgate-packages"
_RESERVED = ("tickgate", "tickgate_functions")


def files_of(folder: Path, *, under: str = "", exclude: Sequence[str] = ()) -> Files:
    """A pattern in `exclude` is matched with a name, and with a path from `folder`."""
    patterns = [*NEVER_SHIPPED, *(PurePosixPath(pattern).as_posix() for pattern in exclude)]

    def walk(here: Path, ancestors: frozenset[Path]) -> Iterator[tuple[str, Path]]:
        for path in sorted(here.iterdir()):
            inside = path.relative_to(folder).as_posix()
            if any(fnmatchcase(text, each) for each in patterns for text in (path.name, inside)):
                continue
            if path.is_file():
                yield PurePosixPath(under, inside).as_posix(), path
            elif path.is_dir() and not _is_generated(path) and path.resolve() not in ancestors:
                yield from walk(path, ancestors | {path.resolve()})

    return dict(walk(folder, frozenset({folder.resolve()})))


def _is_generated(folder: Path) -> bool:
    """A virtual environment or the CDK's output, whatever its name."""
    return (folder / "pyvenv.cfg").exists() or (folder / PACKAGES_FOLDER).exists()


def users_files(code: Path, exclude: Sequence[str]) -> Files:
    if not code.is_dir():
        raise ValueError(f"code: {code.resolve()} is not a folder")
    files = files_of(code, exclude=exclude)
    for name in _RESERVED:
        if _has_module(files, name):
            raise ValueError(f"code: {code / name} would hide Tickgate's own module; rename it")
    return files


def jobs_module(jobs: str, code: Path | None, files: Files, *, has_requirements: bool) -> str:
    """The module that `jobs` names. It is looked for, never imported: only Lambda can do that."""
    module = jobs
    if jobs.endswith(".py"):
        path = Path(jobs)
        if code and path.resolve().is_relative_to(code.resolve()) and not (code / path).exists():
            path = path.resolve().relative_to(code.resolve())
        module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    package = module.partition(".")[0]
    is_local = any(package in PurePosixPath(name).with_suffix("").parts for name in files)
    may_be_installed = has_requirements and module == jobs and not is_local
    if not (_has_module(files, module) or may_be_installed):
        raise ValueError(
            f"jobs: no module {module!r} in {code or 'code, which is not given'}; "
            "`code` is the folder that Python imports from, and `jobs` is a module inside it"
        )
    return module


def _has_module(files: Files, module: str) -> bool:
    stem = module.replace(".", "/")
    return f"{stem}.py" in files or f"{stem}/__init__.py" in files
