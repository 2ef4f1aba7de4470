"""Who is signed in. A cookie holds a random token, from which no key can be had."""

import hmac
import secrets
import threading
from dataclasses import dataclass, field
from typing import Protocol

from sqlalchemy import select

from patchwall.records.jobs import LOCAL, Caller, Forbidden
from patchwall.store.database import Database
from patchwall.store.documents import digest
from patchwall.store.tables import api_keys, sessions

SESSION_SECONDS = 7 * 86_400
_VALID_KEY = api_keys.c.revoked_at.is_(None)


@dataclass(frozen=True)
class Session:
    caller: Caller
    token: str = field(repr=False)

    @property
    def form_token(self) -> str:
        """Goes with every form. Another site can make a browser send the cookie, but cannot know this."""
        return hmac.new(self.token.encode(), b"form", "sha256").hexdigest()


class Sessions(Protocol):
    by_link: bool
    """The secret comes in a link, and not from a form."""

    def begin(self, secret: str) -> str:
        """A new token, or Forbidden."""

    def caller(self, token: str) -> Caller | None: ...

    def end(self, token: str) -> None: ...


class KeySessions:
    """Kept in the database, so they hold on every orchestrator. Each lasts only while its key is valid."""

    by_link = False

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, secret: str) -> str:
        with self._database.read() as db:
            key = db.execute(select(api_keys).where(api_keys.c.sha256 == digest(secret), _VALID_KEY)).first()
        if key is None:
            raise Forbidden("This key is unknown or revoked. `patchwall keys create` makes a new one.")
        if key.role == "worker":
            raise Forbidden("A worker's key cannot sign in. Use a key with the role read, submit or admin.")
        token = secrets.token_urlsafe(32)
        with self._database.write() as db:
            db.execute(sessions.delete().where(sessions.c.expires_at <= db.now))
            db.put(sessions, sha256=digest(token), key=key.id, expires_at=db.now + SESSION_SECONDS)
        return token

    def caller(self, token: str) -> Caller | None:
        keys = select(api_keys).join(sessions, sessions.c.key == api_keys.c.id)
        keys = keys.where(sessions.c.sha256 == digest(token), _VALID_KEY)
        with self._database.read() as db:
            key = db.execute(keys.where(sessions.c.expires_at > db.now)).first()
        return None if key is None else Caller(tenant=key.tenant, role=key.role, name=key.name)

    def end(self, token: str) -> None:
        with self._database.write() as db:
            db.execute(sessions.delete().where(sessions.c.sha256 == digest(token)))


class LinkSessions:
    """For `patchwall ui`: each link signs one browser in, until the process ends."""

    by_link = True

    def __init__(self) -> None:
        self._codes: set[str] = set()
        self._tokens: set[str] = set()
        self._lock = threading.Lock()

    def new_code(self) -> str:
        code = secrets.token_urlsafe(24)
        self._codes.add(digest(code))
        return code

    def begin(self, secret: str) -> str:
        with self._lock:
            if digest(secret) not in self._codes:
                raise Forbidden("This link has been used, or is from an earlier `patchwall ui`.")
            self._codes.remove(digest(secret))
        token = secrets.token_urlsafe(32)
        self._tokens.add(digest(token))
        return token

    def caller(self, token: str) -> Caller | None:
        return LOCAL if digest(token) in self._tokens else None

    def end(self, token: str) -> None:
        self._tokens.discard(digest(token))
