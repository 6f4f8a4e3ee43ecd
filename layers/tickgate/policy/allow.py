"""What a tenant's `allow` lists. Checked when its keys write, and again when a run is admitted."""

import re
from fnmatch import fnmatchcase

from tickgate.models import Allow, JobOptions, JobSpec
from tickgate.models.targets import AwsTarget, HttpTarget, SqsTarget
from tickgate.records import Job

Aliases = dict[str, str]


def objection_to_use(allow: Allow, name: str, stored: Job | None, aliases: Aliases) -> str | None:
    """A job of the tenant's own making is judged by its target, and any other by its name."""
    if stored and not stored.changed.admin:
        return objection_to_target(allow, name, stored.spec, aliases)
    return _unless_listed(name, allow.jobs, {} if stored else aliases)


def objection_to_target(allow: Allow, name: str, spec: JobSpec, aliases: Aliases) -> str | None:
    if not isinstance(target := spec.target, HttpTarget | AwsTarget):
        return _unless_listed(target.job or name, allow.jobs, aliases)
    if any(_lists(pattern.strip(), target) for pattern in allow.targets):
        return None
    shown = target.url.partition("?")[0] if isinstance(target, HttpTarget) else target.resource
    return f"{shown!r} is not in this tenant's allow.targets"


def confined(spec: JobSpec, declared: JobOptions) -> JobSpec:
    """A tenant's own job, with no looser rules than the code that it calls declares."""
    theirs, ours = spec.retry, declared.retry
    retry = {"attempts": min(theirs.attempts, ours.attempts)}
    waits = {f: max(getattr(theirs, f), getattr(ours, f)) for f in ("delay", "factor", "max_delay")}
    limits = filter(None, (spec.concurrency, declared.concurrency))
    options = {
        "retry": theirs.model_copy(update=retry | waits),
        "timeout": min(spec.timeout, declared.timeout),
        "recover": spec.recover and declared.recover,
        "group": declared.group or spec.group,
        "concurrency": min(limits, default=None),
        "concurrency_by": (declared if declared.concurrency else spec).concurrency_by,
        "shared_limits": declared.shared_limits,
    }
    return spec.model_copy(update=options)


def _unless_listed(job: str, patterns: list[str], aliases: Aliases) -> str | None:
    """To list a job's present name is to list its old ones."""
    listed = any(
        _like(name, pattern) for name in {job, aliases.get(job, job)} for pattern in patterns
    )
    return None if listed else f"{job!r} is not in this tenant's allow.jobs"


def _lists(pattern: str, target: HttpTarget | AwsTarget) -> bool:
    if pattern == "*":
        return True
    if isinstance(target, HttpTarget):
        return _lists_url(pattern, target.url)
    if not isinstance(target, SqsTarget):
        return _lists_arn(pattern, target.resource)
    if pattern.startswith("arn:"):
        *_, account, name = target.queue_url.split("/")
        # A region is in one partition, so that field says nothing more.
        pattern = re.sub(r"^arn:[^:]*:", "arn:aws:", pattern)
        return _lists_arn(pattern, f"arn:aws:sqs:{target.region or ''}:{account}:{name}")
    # SQS ignores the host of a queue's URL, so a pattern for webhooks would open every queue.
    for_queues = re.search(r"//sqs\.[^/]+\.amazonaws\.com(\.cn)?/|//[^/]+/\d{12}/", pattern)
    return bool(for_queues) and _lists_url(pattern, target.queue_url)


def _lists_url(pattern: str, url: str) -> bool:
    """The origin and the path are matched apart, so that neither can pose as the other."""
    if not (parts := re.fullmatch(r"([^/]+://[^/]+)(/.*)?", pattern)):
        return False
    origin, path = parts[1].lower(), parts[2] or ("/*" if pattern.endswith("*") else "/")
    origin = re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)
    scheme, _, host, rest = url.split("/", 3)
    # `example.com*` and `example.com:*` mean any port, and never `example.com.evil.test`.
    if any_port := re.fullmatch(r"(.*(?:[\w\]]|\*(?=:))):?\*", origin):
        origin, host = any_port[1], re.sub(r":\d+$", "", host)
    return _like(f"{scheme}//{host}", origin) and _matches(path, f"/{rest}", "?", open_ended=True)


def _lists_arn(pattern: str, resource: str) -> bool:
    """Or a bare name, whose pattern must not reach into an ARN as `a*` would."""
    return _matches(pattern, resource, ":", open_ended=pattern.startswith("arn:"))


def _matches(pattern: str, text: str, separator: str, open_ended: bool = False) -> bool:
    """No `*` crosses the separator, except a final one of an `open_ended` pattern."""
    patterns = pattern.split(separator)
    pieces = text.split(separator, len(patterns) - 1 if open_ended and pattern[-1] == "*" else -1)
    return len(pieces) == len(patterns) and all(map(_like, pieces, patterns))


def _like(text: str, pattern: str) -> bool:
    return fnmatchcase(text, re.sub(r"([?\[])", r"[\1]", pattern))
