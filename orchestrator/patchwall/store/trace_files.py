"""Finished traces as files. The database comes first, and a sweep writes what a crash left out."""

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
