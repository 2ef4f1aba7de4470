"""Logs on standard error: JSON lines for machines, aligned text for a terminal.

Log with `structlog.get_logger().info("stable_event_name", key=value)`. Values may be untrusted.
"""

import json as jsonlib
import logging
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from patchwall_core.text import bounded, inert_json, printable

_HIDDEN = "[hidden]"
_LONGEST_VALUE = 8_000
_SECRET_NAME = re.compile(r"(^|_)(api_key|worker_key|model_key|secret|password|authorization)$", re.I)
_SECRET_TEXT = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=Bearer )[\w.~+/=-]{8,}|\bpwk?_[\w-]{24,}")
_COLOURS = {"warning": "33", "error": "31", "critical": "31"}
_CHATTY_LIBRARIES = (
    "alembic",
    "asyncio",
    "celery",
    "docker",
    "httpcore",
    "httpx",
    "kombu",
    "urllib3",
    "uvicorn",
)


class _WithoutSecrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._known = [
            value
            for name, value in environment.items()
            if name.startswith("PATCHWALL_") and name.endswith(("_KEY", "_SECRET")) and len(value) >= 8
        ]

    def __call__(self, logger: WrappedLogger, method: str, event: EventDict) -> dict[str, Any]:
        return self._fields(event)

    def _fields(self, fields: Mapping[Any, Any]) -> dict[str, Any]:
        return {str(k): _HIDDEN if _SECRET_NAME.search(str(k)) else self._clean(v) for k, v in fields.items()}

    def _clean(self, value: object) -> object:
        if value is None or isinstance(value, bool | int | float):
            return value
        if isinstance(value, Mapping):
            return self._fields(value)
        if isinstance(value, list | tuple | set):
            return [self._clean(item) for item in value]
        text = str(value)
        for secret in self._known:
            text = text.replace(secret, _HIDDEN)
        return bounded(_SECRET_TEXT.sub(_HIDDEN, text), _LONGEST_VALUE)


def _as_json(logger: WrappedLogger, method: str, event: EventDict) -> str:
    return inert_json(jsonlib.dumps(event))


def _as_text(logger: WrappedLogger, method: str, event: EventDict) -> str:
    clock, level, name = event.pop("timestamp")[11:19], event.pop("level"), str(event.pop("event"))
    traceback = printable(event.pop("exception", "")).splitlines()
    fields = " ".join(f"{key}={_quoted(value)}" for key, value in event.items())
    line = printable(f"{name:<22} {fields}").replace("\n", "\\n").rstrip()
    label = f"{level:<7}"
    if level in _COLOURS and sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
        label = f"\x1b[{_COLOURS[level]}m{label}\x1b[0m"
    return "\n".join([f"{clock} {label} {line}", *(f"  | {row}" for row in traceback)])


def _quoted(value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[\w./:@+-]+", value)
    return str(value) if plain else jsonlib.dumps(value, ensure_ascii=False)


class _StandardError(logging.Handler):
    """Looks the stream up for each line, because a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)


def configure_logging(level: str = "info", json: bool | None = None) -> None:
    """Set up our logs and our libraries'. By default they are JSON unless standard error is a terminal."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    as_json = not sys.stderr.isatty() if json is None else json
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: logging.getLogger("patchwall"),
    )
    handler = _StandardError()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*common, structlog.stdlib.add_logger_name],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _WithoutSecrets(os.environ),
                _as_json if as_json else _as_text,
            ],
        )
    )
    logging.captureWarnings(True)
    root = logging.getLogger()
    root.handlers = [*(h for h in root.handlers if not isinstance(h, _StandardError)), handler]
    root.setLevel(threshold)
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(max(threshold, logging.WARNING))
