"""Finished traces as files. The database comes first, and a sweep writes what a crash left out."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import structlog
from sqlalchemy import select

from patchwall.store import job_rows
from patchwall.store.database import Database
from patchwall.store.tables import jobs
from patchwall_core.files import write_atomically
from patchwall_core.trace import Trace

_AT_A_TIME = 1000


class TraceFiles:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._unswept: Iterator[str] = iter(())

    def path(self, job_id: str) -> Path:
        return self._folder / f"{job_id}.json"

    def write(self, trace: Trace) -> bool:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # traces show hidden checks
            write_atomically(self.path(trace.id), trace.model_dump_json(indent=1).encode() + b"\n")
        except OSError as error:
            structlog.get_logger().warning("trace_file_not_written", patch=trace.id, error=str(error))
            return False
        return True

    def write_missing(self, owner: str) -> None:
        filed = []
        with self._database.read() as db:
            unfiled = select(jobs).where(jobs.c.unfiled.is_not(None), jobs.c.owner == owner)
            for job in db.execute(unfiled.limit(_AT_A_TIME)).all():
                if not (self.path(job.id).exists() or self.write(job_rows.trace_of(db, job))):
                    break
                filed.append(job.seq)
        if filed:
            with self._database.write() as db:
                db.exclude("tidy")
                db.execute(jobs.update().where(jobs.c.seq.in_(filed)).values(unfiled=None))

    def remove_orphans(self, older_than_seconds: float) -> None:
        """Those whose rows another orchestrator has expired. Each call goes on where the last one stopped.

        A newer file without a row stays: it may be all that is left after a restore, or another store's.
        """
        if not (names := list(islice(self._unswept, _AT_A_TIME))) and self._folder.is_dir():
            self._unswept = iter(os.listdir(self._folder))
            names = list(islice(self._unswept, _AT_A_TIME))
        ids = {name.removesuffix(".json") for name in names if re.fullmatch(r"[0-9a-f]{16}\.json", name)}
        with self._database.read() as db:
            ids -= set(db.execute(select(jobs.c.id).where(jobs.c.id.in_(ids))).scalars())
        for path in map(self.path, ids):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < db.now - older_than_seconds:
                    path.unlink()
