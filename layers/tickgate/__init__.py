"""A serverless multi-tenant job scheduler for AWS."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tickgate.client import Client, TenantClient
    from tickgate.errors import TickgateError
    from tickgate.jobs import Abort, Context, Jobs, Snooze
    from tickgate.models import Retry
    from tickgate.schedules.specs import At, Cron, Every, RRule

__all__ = [
    "Abort",
    "At",
    "Client",
    "Context",
    "Cron",
    "Every",
    "Jobs",
    "RRule",
    "Retry",
    "Snooze",
    "TenantClient",
    "TickgateError",
]

if not TYPE_CHECKING:
    _HOMES = {
        "client": ("Client", "TenantClient"),
        "errors": ("TickgateError",),
        "jobs": ("Abort", "Context", "Jobs", "Snooze"),
        "models": ("Retry",),
        "schedules.specs": ("At", "Cron", "Every", "RRule"),
    }

    def __getattr__(name):
        """Import on first use, so that the command line and the functions start quickly."""
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"tickgate.{module}"), name)
        raise AttributeError(f"module 'tickgate' has no attribute {name!r}")
