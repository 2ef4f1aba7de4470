"""How fast the dashboard answers over a large store. The queue page must take under 200 ms.

python -m benchmarks.queue_page [--stored 100000] [--queued 10000] [--postgres]

Each time is one HTTP request to the real server on loopback, with its session check and its rendering.
"""

import argparse
import html
import re
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from benchmarks import seeding
from patchwall.records.jobs import Role
from patchwall.server.api.settings import ApiSettings
from patchwall.server.app import create_app
from patchwall.server.serve import http_server, listening
from patchwall.service import Service
from patchwall_core.logging import configure_logging
from patchwall_core.settings import Settings

LIMIT_MS = 200
ROLES: tuple[Role, ...] = ("admin", "read")
FILTERS = (
    "",
    "order=newest",
    "status=verified",
    "status=rejected",
    "status=queued",
    f"repo={seeding.REPO}",
    "repo=absent",
    "reason=fail_to_pass",
    "label=agent%3Dagent-3",
    "batch=batch-1",
    "period=day",
    "period=month",
    f"status=unproven&repo={seeding.REPO}&label=agent%3Dagent-3&period=week",
)


@contextmanager
def serving(service: Service) -> Iterator[str]:
    with listening("127.0.0.1", 0) as listener:
        server = http_server(create_app(service), ApiSettings())
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def timed(browser: httpx.Client, path: str, repeats: int) -> float:
    browser.get(path).raise_for_status()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        browser.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    print(f"  {statistics.median(times):7.1f} {max(times):7.1f}  {path}", flush=True)
    return statistics.median(times)


def measure(url: str, role: Role, key: str, repeats: int) -> float:
    """The slowest median of the queue page. The other pages are printed, and have no limit."""
    print(f"With the role {role}: median and worst of {repeats}, in ms")
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as browser:
        first = browser.post("/ui/sign-in", data={"key": key}, follow_redirects=True).text
        following = [html.unescape(link) for link in re.findall('rel="next" href="([^"]+)', first)]
        paths = [f"/ui/?{query}" for query in FILTERS] + following
        slowest = max(timed(browser, path, repeats) for path in paths)
        for path in (re.findall(r"/ui/patches/\w+", first)[0], "/ui/cluster", "/ui/cluster?period=month"):
            timed(browser, path, repeats)
    return slowest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--queued", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    configure_logging("warning")
    with ExitStack() as held:
        home, database_url = Path(held.enter_context(tempfile.TemporaryDirectory())), None
        if arguments.postgres:
            from tests.support.postgres import postgres_server

            database_url = held.enter_context(postgres_server()).new_database()
        service = held.enter_context(Service.open(Settings(home=home, database_url=database_url)))
        seeding.seed(service, arguments.stored, arguments.queued)
        url = held.enter_context(serving(service))
        keys = {role: service.keys.create(role, role, seeding.TENANTS[0])[1] for role in ROLES}
        slowest = max(measure(url, role, key, arguments.repeats) for role, key in keys.items())
    print(f"The slowest queue page over {arguments.stored:,} patches: {slowest:.0f} ms (limit {LIMIT_MS}).")
    return int(slowest >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
