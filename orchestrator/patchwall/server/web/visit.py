"""One request of a browser, as the pages see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse

from patchwall.records.jobs import Caller
from patchwall.server.web.rendering import render
from patchwall.server.web.sessions import Session, Sessions
from patchwall.service import Service
from patchwall_core.errors import UsageError
from patchwall_core.text import storable


@dataclass
class Visit:
    request: Request
    service: Service
    sessions: Sessions
    form: Mapping[str, str]
    session: Session | None = None

    @property
    def caller(self) -> Caller:
        assert self.session
        return self.session.caller

    @property
    def cookie(self) -> str:
        """Browsers share cookies among a host's ports, and two dashboards must not sign each other out."""
        return f"patchwall_session_{self.request.url.port or 0}"

    def asked(self, name: str) -> str:
        return storable(self.request.query_params.get(name, "").strip())

    def chosen(self, name: str, choices: Mapping[str, object], default: str = "") -> str:
        if (value := self.asked(name)) and value not in choices:
            raise UsageError(f"{value[:40]!r} is no {name}. Choose one of {', '.join(choices)}.")
        return value or default

    def link(self, **changes: str | None) -> str:
        """This page with other parameters, from its start."""
        parameters = {**self.request.query_params, "cursor": None, **changes}
        query = urlencode({name: value for name, value in parameters.items() if value})
        return self.request.url.path + (f"?{query}" if query else "")

    def page(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        return HTMLResponse(render(template, visit=self, session=self.session, **values), status)
