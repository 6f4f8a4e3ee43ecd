"""Another scheduler's entries, on their way to being triggers."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

from pydantic import ValidationError

from tickgate import models
from tickgate.base.validation import word
from tickgate.cli.files.definitions import fields_of
from tickgate.cli.files.document import TriggerDefinition, timetable_of
from tickgate.cli.files.source import Source
from tickgate.schedules.errors import ScheduleError


@dataclass
class Conversion:
    source: Source
    now: datetime
    jobs: dict[str, Any] = field(default_factory=dict)
    triggers: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: int = 0

    def note(self, line: int, text: str) -> None:
        self.notes.append(self.source.on_line(line, text))

    def leave_out(self, line: int, why: str) -> None:
        self.note(line, f"left out: {why}")
        self.left_out += 1

    def free_name(self, wanted: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_.:-]+", "-", wanted).strip(".:-")[:120] or "imported"
        numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
        return next(each for each in numbered if each not in self.triggers)

    def add(
        self, line: int, name: str, trigger: dict[str, Any], job: dict[str, Any] | None = None
    ) -> bool:
        """Says whether `apply` will take it; otherwise it is left out."""
        # The old scheduler goes on firing while these are paused, so a resume must not catch up.
        # Neither cron nor EventBridge waits for the previous run.
        policies = {"misfire": "skip", "overlap": "allow", "paused": True}
        try:
            spec = TriggerDefinition.model_validate(trigger | policies)
            ended = timetable_of(spec, "UTC", self.now).next_after(self.now) is None
            stored = job and models.JobSpec.model_validate(job)
        except ValidationError as error:
            self.leave_out(line, f"{name}: {word(error.errors()[0])}")
        except ScheduleError as error:
            self.leave_out(line, f"{name}: {error}")
        else:
            if ended:
                self.note(line, f"{name} has no more firings, so it is not imported")
                return False
            self.triggers[name] = fields_of(TriggerDefinition, spec, exclude_defaults=True)
            self.jobs |= {name: job} if stored else {}
            return True
        return False
