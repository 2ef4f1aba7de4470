"""The pool of connections to PostgreSQL, tuned for many short statements."""

import math
import time
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

_TRUSTED_IDLE_SECONDS = 0.25
_DESCRIPTIONS: dict[tuple[object, ...], list[psycopg.Column] | None] = {}


def open_engine(url: URL) -> Engine:
    engine = create_engine(
        url.set(query={"connect_timeout": "5", **url.query}),
        connect_args={"cursor_factory": _Cursor},
        isolation_level="AUTOCOMMIT",  # `Database.write` begins its transactions itself
        pool_size=16,
        max_overflow=8,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine, "checkin", _note_use)
    event.listen(engine, "checkout", _ping_if_idle)
    return engine


class _Cursor(psycopg.Cursor[Any]):
    @property
    def description(self) -> list[psycopg.Column] | None:
        """Describing the same columns anew for each statement took a tenth of the time in the store."""
        if not (self.pgresult and (columns := range(self.pgresult.nfields))):
            return super().description
        key = (*map(self.pgresult.fname, columns), *map(self.pgresult.ftype, columns))
        if key not in _DESCRIPTIONS:
            _DESCRIPTIONS[key] = super().description
        return _DESCRIPTIONS[key]


def _note_use(_: object, entry: ConnectionPoolEntry) -> None:
    entry.info["used_at"] = time.monotonic()


def _ping_if_idle(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
    """As `pool_pre_ping`, but not under load, where it would double the round trips of a read."""
    if entry.info.get("used_at", math.inf) < time.monotonic() - _TRUSTED_IDLE_SECONDS:
        try:
            connection.execute("")
        except psycopg.Error as error:
            raise exc.InvalidatePoolError from error
