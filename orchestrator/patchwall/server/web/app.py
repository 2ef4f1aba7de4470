"""The dashboard's routes, and the gate before them: session, origin, form token and size."""

import hmac
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

import structlog
from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route

from patchwall.records.jobs import Forbidden, NotFound
from patchwall.server.problems import Refusal, problem_of
from patchwall.server.web import batch_page, patch_page, signing_in
from patchwall.server.web.cluster_page import cluster_page
from patchwall.server.web.events import batch_events
from patchwall.server.web.queue_page import queue_page
from patchwall.server.web.rendering import ROOT, static_text
from patchwall.server.web.sessions import Session, Sessions
from patchwall.server.web.visit import Visit
from patchwall.service import Service

Page = Callable[[Visit], Response]
_FORM_BYTES = 64 * 1024
_STATIC = {"dashboard.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def mount_dashboard(app: Starlette, service: Service, sessions: Sessions) -> None:
    # Threads of its own, so that open pages cannot hold up the renewal of leases.
    threads = CapacityLimiter(4)

    def route(path: str, page: Page, *methods: str, public: bool = False) -> Route:
        async def endpoint(request: Request) -> Response:
            visit = Visit(request, service, sessions, {})
            try:
                if request.method == "POST":
                    visit.form = await _form(request)
                response = await to_thread.run_sync(_admit, visit, page, public, limiter=threads)
            except Exception as error:
                response = _problem_page(visit, error)
            response.headers.update(_HEADERS)
            return response

        return Route(path, endpoint, methods=list(methods))

    routes = [
        route("/", queue_page, "GET"),
        route("/cluster", cluster_page, "GET"),
        route("/batch", batch_page.batch_page, "GET"),
        route("/batch/pair", batch_page.pair_page, "GET"),
        route("/batch/events", batch_events, "GET"),
        route("/batch/compare", batch_page.compare, "POST"),
        route("/batch/accept", batch_page.accept, "POST"),
        route("/patches/{id}", patch_page.patch_page, "GET"),
        route("/patches/{id}/dismiss", patch_page.dismiss, "POST"),
        route("/patches/{id}/{name}", patch_page.download, "GET"),
        route("/sign-in", signing_in.sign_in, "GET", "POST", public=True),
        route("/sign-out", signing_in.sign_out, "POST"),
        route("/static/{name}", _static, "GET", public=True),
        route("/{rest:path}", _no_such_page, "GET", public=True),
    ]
    app.router.routes += [Route("/", _to_the_queue), Route(ROOT, _to_the_queue), Mount(ROOT, routes=routes)]


async def _to_the_queue(_: Request) -> Response:
    return RedirectResponse(f"{ROOT}/")


async def _form(request: Request) -> dict[str, str]:
    if request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none"):
        raise Forbidden("Another site sent this form. Open the dashboard, and send it from there.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _FORM_BYTES:
            raise Refusal(413, "too_large", f"The form is over {_FORM_BYTES // 1024} KB. Write less.")
    return dict(parse_qsl(body.decode(errors="replace")))


def _admit(visit: Visit, page: Page, public: bool) -> Response:
    request = visit.request
    # The page that says the database is away needs its style sheet.
    token = None if page is _static else request.cookies.get(visit.cookie)
    if token and (caller := visit.sessions.caller(token)):
        visit.session = Session(caller, token)
    if public:
        return page(visit)
    posted = request.method == "POST"
    if visit.session is None:
        return RedirectResponse(f"{ROOT}/sign-in?{'' if posted else urlencode({'next': visit.link()})}", 303)
    if posted and not hmac.compare_digest(
        visit.form.get("form_token", "").encode(), visit.session.form_token.encode()
    ):
        raise Forbidden("The form is not from this session. Go back, reload the page and send it again.")
    return page(visit)


def _static(visit: Visit) -> Response:
    if (name := visit.request.path_params["name"]) not in _STATIC:
        return _no_such_page(visit)
    return Response(static_text(name), media_type=_STATIC[name])


def _no_such_page(_: Visit) -> Response:
    raise NotFound("There is no such page. Check the address.")


def _problem_page(visit: Visit, error: Exception) -> Response:
    problem = problem_of(error)
    if problem.status >= 500:
        structlog.get_logger().error("page_failed", path=visit.request.url.path, exc_info=error)
    return visit.page("problem.html", problem.status, problem=problem)
