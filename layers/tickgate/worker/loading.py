"""Finding the jobs in a module or a file."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from tickgate.jobs import Job, Jobs


def load_jobs(source: str) -> Jobs:
    """All the jobs of every `Jobs` that the module holds, and any job that it imports."""
    values = vars(_import(source)).values()
    registries = [value for value in values if isinstance(value, Jobs)]
    found = [job for jobs in registries for job in jobs.values()]
    found += [value for value in values if isinstance(value, Job)]
    if not (registries or found):
        raise LookupError("it has no Jobs(); declare them with `jobs = Jobs()` and `@jobs.job`")
    merged = Jobs()
    for job in found:
        if merged.setdefault(job.name, job) is not job:
            raise ValueError(f"job {job.name!r} is declared twice")
    return merged


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = Path(source).resolve()
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module
