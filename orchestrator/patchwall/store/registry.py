"""The repositories that an admin has registered."""

from sqlalchemy import bindparam, select

from patchwall.records.accounts import Registration
from patchwall.records.jobs import NotFound
from patchwall.store.database import Database
from patchwall.store.documents import pack, unpack
from patchwall.store.tables import repositories

_BY_NAME = select(repositories.c.document).where(repositories.c.name == bindparam("name"))


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, registration: Registration) -> None:
        with self._database.write() as db:
            db.put(repositories, name=registration.name, document=pack(registration))

    def get(self, name: str) -> Registration | None:
        with self._database.read() as db:
            document = db.execute(_BY_NAME, {"name": name}).scalar()
        return unpack(Registration, document) if document else None

    def remove(self, name: str) -> None:
        with self._database.write() as db:
            if not db.execute(repositories.delete().where(repositories.c.name == name)).rowcount:
                raise NotFound(f"No repository is registered as {name!r}. See `patchwall repos list`.")

    def list(self) -> list[Registration]:
        with self._database.read() as db:
            documents = db.execute(select(repositories.c.document).order_by(repositories.c.name)).scalars()
            return [unpack(Registration, document) for document in documents]
