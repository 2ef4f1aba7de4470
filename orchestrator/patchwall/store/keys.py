"""API keys. Only their hashes are stored."""

import secrets

from sqlalchemy import bindparam, or_, select

from patchwall.records.accounts import KeyInfo
from patchwall.records.jobs import Caller, Conflict, NotFound, Role
from patchwall.store.database import Database, Transaction
from patchwall.store.documents import digest
from patchwall.store.tables import api_keys
from patchwall_core.errors import UsageError
from patchwall_core.wire import checked_name

_VALID = api_keys.c.revoked_at.is_(None)
_BY_HASH = select(api_keys).where(api_keys.c.sha256 == bindparam("sha256"))


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role, tenant: str) -> tuple[KeyInfo, str]:
        """The secret is 256 random bits, so a fast hash of it cannot be searched."""
        secret = f"pw_{secrets.token_urlsafe(32)}"
        with self._database.write() as db:
            db.exclude("keys")
            if db.execute(select(api_keys.c.id).where(api_keys.c.name == name, _VALID)).first():
                raise Conflict(f"A key named {name!r} exists. Revoke it, or choose another name.")
            return _insert(db, secret, name, role, tenant), secret

    def ensure(self, secret: str, name: str, role: Role, tenant: str) -> KeyInfo:
        """Accept a key that the operator chose, in place of the last of that name. Revoked stays revoked."""
        with self._database.write() as db:
            db.exclude("keys")
            known = db.execute(_BY_HASH, {"sha256": digest(secret)}).first()
            if known and known.role != role:
                raise Conflict(f"The key given for {name!r} has the role {known.role}. Choose another key.")
            if known:
                return KeyInfo.model_validate(known._asdict())
            db.execute(api_keys.update().where(api_keys.c.name == name, _VALID).values(revoked_at=db.now))
            return _insert(db, secret, name, role, tenant)

    def authenticate(self, secret: str) -> Caller | None:
        with self._database.read() as db:
            key = db.execute(_BY_HASH, {"sha256": digest(secret)}).first()
        if key is None or key.revoked_at is not None:
            return None
        return Caller(tenant=key.tenant, role=key.role, name=key.name)

    def revoke(self, id_or_name: str) -> KeyInfo:
        chosen = or_(api_keys.c.id == id_or_name, api_keys.c.name == id_or_name)
        with self._database.write() as db:
            revoke = api_keys.update().where(chosen, _VALID).values(revoked_at=db.now)
            key = db.execute(revoke.returning(api_keys)).first()
        if key is None:
            raise NotFound(f"No valid key has the id or name {id_or_name!r}. See `patchwall keys list`.")
        return KeyInfo.model_validate(key._asdict())

    def list(self) -> list[KeyInfo]:
        with self._database.read() as db:
            rows = db.execute(select(api_keys).order_by(api_keys.c.created_at))
            return [KeyInfo.model_validate(row._asdict()) for row in rows]


def _insert(db: Transaction, secret: str, name: str, role: Role, tenant: str) -> KeyInfo:
    if role == "local":
        raise UsageError("No key can have the role local. Choose submit, read, admin or worker.")
    checked_name(tenant, "tenant")
    row = {"id": secrets.token_hex(4), "name": name, "role": role, "tenant": tenant, "created_at": db.now}
    db.execute(api_keys.insert().values(sha256=digest(secret), **row))
    return KeyInfo.model_validate(row)
