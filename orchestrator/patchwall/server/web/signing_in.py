"""The pages that begin and end a session."""

from starlette.responses import RedirectResponse, Response

from patchwall.records.jobs import Forbidden
from patchwall.server.web.rendering import ROOT
from patchwall.server.web.sessions import SESSION_SECONDS
from patchwall.server.web.visit import Visit


def sign_in(visit: Visit) -> Response:
    by_link = visit.sessions.by_link
    secret = visit.asked("code") if by_link else visit.form.get("key", "").strip()
    wanted = visit.form.get("next") or visit.asked("next")
    destination = wanted if wanted.startswith(f"{ROOT}/") else f"{ROOT}/"
    if not secret:
        return visit.page("sign_in.html", refusal="", next=destination)
    response = RedirectResponse(destination, 303)
    try:
        token = visit.sessions.begin(secret)
    except Forbidden as refusal:
        if by_link and visit.session:
            return response
        return visit.page("sign_in.html", 403, refusal=str(refusal), next=destination)
    if visit.session:
        visit.sessions.end(visit.session.token)
    request = visit.request
    # The browser's own word also holds behind a proxy that ends TLS.
    secure = request.url.scheme == "https" or request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(
        visit.cookie, token, SESSION_SECONDS, path=ROOT, secure=secure, httponly=True, samesite="lax"
    )
    return response


def sign_out(visit: Visit) -> Response:
    assert visit.session
    visit.sessions.end(visit.session.token)
    response = RedirectResponse(f"{ROOT}/sign-in", 303)
    response.delete_cookie(visit.cookie, path=ROOT)
    return response
