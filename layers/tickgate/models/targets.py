"""What a job does: call Python, or something beyond it."""

from typing import Annotated, Literal

from pydantic import Field

from tickgate.model import Model
from tickgate.models.fields import Name


class PythonTarget(Model):
    type: Literal["python"] = "python"
    job: Name | None = None
    """A job declared in code. Left out, it is the stored job's own name."""


Target = Annotated[PythonTarget, Field(discriminator="type")]
