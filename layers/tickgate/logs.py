"""Log lines: JSON, with a stable `action` and the ids of whatever they are about."""

import logging
from typing import Any, TextIO

from aws_lambda_powertools import Logger


def new_logger(service: str, stream: TextIO | None = None) -> Logger:
    logger = Logger(service=service, stream=stream, utc=True, use_rfc3339=True)
    logger.append_keys(location=None)
    return logger


def log(logger: Logger, action: str, level: int = logging.INFO, /, **fields: Any) -> None:
    message = fields.pop("message", action)
    logger.log(
        level, message, exc_info=fields.pop("exc_info", None), extra={"action": action, **fields}
    )
