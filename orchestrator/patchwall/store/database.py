"""Connections and transactions. No other module needs to know whether it has SQLite or PostgreSQL."""

from __future__ import annotations

import fcntl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog
from sqlalchemy import (
    URL,
    BigInteger,
    Connection,
    Engine,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)

from patchwall.store import schema
from patchwall_core.errors import Fault, UsageError
from patchwall_core.text import one_line

if TYPE_CHECKING:
    from sqlalchemy import CursorResult, Executable, Table
    from sqlalchemy.dialects import postgresql, sqlite

    from patchwall_core.settings import Settings

Clock = Callable[[], float]
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
_CHANNEL = "patchwall"
# Set for each transaction, since PgBouncer refuses them as options of a connection.
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{}s'; SET LOCAL lock_timeout = '{}s';"
_BRISK, _SLOW = _BEGIN.format(5, 15), _BEGIN.format(300, 600)
_UNFLUSHED = "SET LOCAL synchronous_commit = off;"
_VERBATIM = {"no_parameters": True}
_LOCK = select(func.pg_advisory_xact_lock(bindparam("key", type_=BigInteger)))
_FIRST_RELEASES_DISPATCH = zlib.crc32(b"patchwall dispatch")
_ADDITIONS: dict[tuple[Table, bool], Executable] = {}
# A mistake in our own SQL is not an outage, and must not look like one.
_OUR_MISTAKES = (exc.IntegrityError, exc.DataError)


class StoreUnavailable(Fault):
    reason = "store_unavailable"
    transient = True


class Transaction:
    def __init__(self, connection: Connection, now: float) -> None:
        self.connection = connection
        self.now = now
        self.effects: list[Callable[[], object]] = []
        self._notices: list[str] = []
        self._postgres = connection.dialect.name == "postgresql"

    @property
    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.now, UTC)

    def execute(self, statement: Executable, parameters: Parameters = None) -> CursorResult[Any]:
        return self.connection.execute(statement, parameters)

    def afterwards(self, effect: Callable[[], object]) -> None:
        """Run something once the transaction has committed."""
        self.effects.append(effect)

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        if self._postgres:
            from sqlalchemy.dialects import postgresql

            return postgresql.insert(table)
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)

    def add(self, table: Table, row: Mapping[str, Any]) -> bool:
        """Insert a row, unless there is one with its key. Waits for a transaction that is adding it."""
        if (key := (table, self._postgres)) not in _ADDITIONS:
            insert = self.upsert(table).on_conflict_do_nothing()
            _ADDITIONS[key] = insert.execution_options(preserve_rowcount=True)
        return bool(self.execute(_ADDITIONS[key], row).rowcount)

    def put(self, table: Table, **row: Any) -> None:
        """Insert a row, or replace the one with its primary key."""
        insert = self.upsert(table).values(row)
        self.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=row))

    def exclude(self, name: str) -> None:
        """Wait for every other transaction that named this. SQLite has one writer anyway."""
        if self._postgres:
            key = zlib.crc32(f"patchwall {name}".encode())
            # Dispatch has moved to the next key, since `outrank_first_release` holds the old one.
            self.execute(_LOCK, {"key": key + (key == _FIRST_RELEASES_DISPATCH)})

    def notify(self, message: str) -> None:
        if self._postgres:
            self._notices.append(message)

    def commit(self) -> None:
        """Notices travel with it, since each round trip costs more than the statement that it carries."""
        if self._notices:
            from psycopg.sql import quote

            driver = self.connection.connection.driver_connection
            notices = "".join(f"NOTIFY {_CHANNEL}, {quote(notice, driver)};" for notice in self._notices)
            self.connection.exec_driver_sql(f"{notices} COMMIT", execution_options=_VERBATIM)
        self.connection.commit()


class Database:
    def __init__(self, url: URL, *, clock: Clock = time.time, flush: bool = True) -> None:
        """Without `flush`, SQLite survives any crash but a power cut, which may undo the last commits."""
        self.clock = clock
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self._url = url
        self._sqlite = url.get_backend_name() == "sqlite"
        self.shared = not self._sqlite
        """Whether orchestrators on other machines may be using it."""
        self._engine = _sqlite_engine(url, flush) if self._sqlite else _postgres_engine(url)
        # SQLite's own wait for the write lock sleeps and polls; threads of one process need not.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self._sqlite else nullcontext()
        self._closed = threading.Event()
        self._listening = threading.Lock()
        self._outranks = False

    @classmethod
    def open(cls, settings: Settings, *, clock: Clock = time.time, flush: bool = True) -> Database:
        database = cls(_url_of(settings), clock=clock, flush=flush)
        try:
            database._prepare()
        except BaseException:
            database.close()
            raise
        return database

    def close(self) -> None:
        self._closed.set()
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Each statement stands alone, and sees all that was committed before it."""
        with self._connect() as connection:
            yield Transaction(connection, self.clock())

    @contextmanager
    def write(self, *, slow: bool = False, durable: bool = True) -> Iterator[Transaction]:
        """PostgreSQL ends one that stalls, so that a frozen orchestrator keeps no lock from the others.

        A `slow` one may wait for git or for a migration, and must take no lock that dispatch needs.
        One that is not `durable` may be undone by a crash of PostgreSQL, until a durable one follows it.
        """
        with self._writer, self._connect() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                begin = (_SLOW if slow else _BRISK) + ("" if durable else _UNFLUSHED)
                connection.exec_driver_sql(begin, execution_options=_VERBATIM)
            transaction = Transaction(connection, self.clock())
            yield transaction
            transaction.commit()
        for effect in transaction.effects:
            effect()

    def outrank_first_release(self) -> None:
        """While we listen, its orchestrators cannot dispatch: they would give any patch to any worker."""
        self._outranks = True

    def listen(self, hear: Callable[[str], None]) -> None:
        """Pass on what other orchestrators `notify`, from the first call until `close`."""
        if not self._sqlite and self._listening.acquire(blocking=False):
            ready = threading.Event()
            threading.Thread(target=self._listen, args=(hear, ready), name="listener", daemon=True).start()
            ready.wait(timeout=1)

    def _listen(self, hear: Callable[[str], None], ready: threading.Event) -> None:
        import psycopg

        arguments, options = self._engine.dialect.create_connect_args(self._url)
        while not self._closed.is_set():
            try:
                with psycopg.connect(*arguments, autocommit=True, **options) as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    has_lock = False
                    while not self._closed.is_set():
                        if self._outranks and not has_lock:
                            asked = f"SELECT pg_try_advisory_lock_shared({_FIRST_RELEASES_DISPATCH})"
                            has_lock = connection.execute(asked).fetchone() == (True,)
                        ready.set()
                        for notice in connection.notifies(timeout=1):
                            hear(notice.payload)
            except psycopg.Error as error:
                structlog.get_logger().warning("listener_lost", error=one_line(str(error)))
                self._closed.wait(1)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except _OUR_MISTAKES:
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = one_line(str(getattr(error, "orig", error)))
            advice = (
                "Check the disk and the file's permissions; if the file is damaged, move it aside."
                if self._sqlite
                else "Check that the server runs, and PATCHWALL_DATABASE_URL."
            )
            raise StoreUnavailable(f"The database {self.name} failed: {cause}.", advice) from error

    def _prepare(self) -> None:
        with self.read() as db:
            if schema.is_current(db.connection, self.name):
                return
        with self._first_use(), self.write(slow=True) as db:
            db.exclude("schema")
            if not schema.is_current(db.connection, self.name):
                schema.bring_up_to_date(db.connection)

    @contextmanager
    def _first_use(self) -> Iterator[None]:
        if not self._sqlite:
            yield
            return
        # Changing the journal mode fails at once, without the busy timeout, if another process does it too.
        with open(f"{self._url.database}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self._connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            yield


def _url_of(settings: Settings) -> URL:
    try:
        given = settings.database_url and make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        given = URL.create("unknown")
    url = given or URL.create("sqlite", database=str(settings.home / "patchwall.db"))
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise UsageError(
            "PATCHWALL_DATABASE_URL names neither PostgreSQL nor an SQLite file. "
            "Write postgresql://USER:PASSWORD@HOST/NAME or sqlite:////path/to/file.db."
        )
    _create_privately(Path(str(url.database)))
    return url


def _create_privately(path: Path) -> None:
    """The store holds hidden checks, so other users of the machine must not read it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Closing a descriptor of an existing database would drop this process's SQLite locks on it.
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise unwritable(path, error) from None


def unwritable(path: Path, error: OSError) -> UsageError:
    return UsageError(f"Cannot create {path}: {error.strerror}. Set PATCHWALL_HOME to a folder of your own.")


def _sqlite_engine(url: URL, flush: bool) -> Engine:
    options = {"timeout": 60, "isolation_level": None}
    engine = create_engine(url, connect_args=options, pool_size=8, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")

    return engine


def _postgres_engine(url: URL) -> Engine:
    try:
        from patchwall.store import postgres
    except ImportError:
        raise UsageError("PostgreSQL needs its driver. Run: pip install 'patchwall[postgres]'") from None
    return postgres.open_engine(url)
