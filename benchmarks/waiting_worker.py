"""A worker whose stages only wait. It checks in, takes messages, claims them and reports results.

python -m benchmarks.waiting_worker NAME SLOTS SECONDS [fetching]

When `fetching`, it also asks for the patched tree and for the base's cached run, as a real one does.
It does without Celery and httpx, which would take a third of the cores that are being measured.
"""

import asyncio
import base64
import json
import secrets
import sys
from urllib.parse import urlsplit

from redis.asyncio import Redis

from patchwall_core.orders import PROTOCOL, StageResult
from patchwall_core.settings import Settings
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.wire import CLAIM_HEADER, PROTOCOL_HEADER, WORKER_HEADER, WorkerReport
from patchwall_worker.cluster.broker import broker_queue, task_name

_LOG = "".join(f"tests/test_app.py::test_{n} PASSED\n" for n in range(60))
_VERIFIED = StageResult(
    status="passed",
    runs=tuple(
        RunRecord(name=name, tree="0" * 40, status="completed", counts={"passed": 60}, log=_LOG)
        for name in ("baseline", "submitted", "contrast")
    ),
    tests=(TestRecord(id="test_value", origin="patch", base="failed", patched="passed", evidence="strong"),),
)
RESULTS = {
    task_name("build"): StageResult(status="passed").model_dump_json(),
    task_name("verify"): _VERIFIED.model_dump_json(),
}
"""As large as a small suite's, since the orchestrator parses, judges and stores them."""


class Slot:
    def __init__(self, settings: Settings, name: str) -> None:
        self._server, self._streams = urlsplit(settings.server_url), None
        key = settings.worker_key.get_secret_value()
        self._headers = (
            f"Host: {self._server.netloc}\r\nAuthorization: Bearer {key}\r\n"
            f"{WORKER_HEADER}: {name}\r\n{PROTOCOL_HEADER}: {PROTOCOL}\r\nContent-Type: application/json\r\n"
        )

    async def ask(self, method: str, path: str, body: str = "", token: str = "") -> bytes | None:
        """None if another worker was first."""
        address = self._server.hostname, self._server.port
        reader, writer = self._streams = self._streams or await asyncio.open_connection(*address)
        own = f"{CLAIM_HEADER}: {token}\r\nContent-Length: {len(body)}\r\n"
        writer.write(f"{method} /worker/{path} HTTP/1.1\r\n{self._headers}{own}\r\n{body}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        answer = await reader.readexactly(int(head.partition("content-length: ")[2].partition("\r")[0] or 0))
        assert head.split()[1] in ("200", "204", "409"), answer
        return None if head.split()[1] == "409" else answer


async def work(name: str, slots: int, seconds: float, fetching: bool) -> None:
    settings = Settings.load()
    broker = Redis.from_url(settings.broker_url.get_secret_value())
    free = asyncio.Queue()
    for _ in range(slots):
        free.put_nowait(Slot(settings, name))

    async def run(slot: Slot, message: dict) -> None:
        path, token = f"attempts/{json.loads(base64.b64decode(message['body']))[0][0]}", secrets.token_hex(16)
        if order := await slot.ask("POST", f"{path}/claim", token=token):
            if fetching and message["headers"]["task"] == task_name("build"):
                tree = json.loads(order)["trace"]["inputs"]["patched_tree"]
                await slot.ask("GET", f"{path}/trees/{tree}", token=token)
            elif fetching:
                await slot.ask("GET", f"{path}/cache?key=baseline", token=token)
            await asyncio.sleep(seconds)
            await slot.ask("POST", f"{path}/finish", RESULTS[message["headers"]["task"]], token)
        free.put_nowait(slot)

    async def check_in() -> None:
        own, report = Slot(settings, name), WorkerReport(name=name, slots={"sandbox": slots})
        while True:
            await own.ask("POST", "check-in", report.model_dump_json())
            await asyncio.sleep(3)

    queues = [broker_queue("sandbox", name).name, broker_queue("sandbox").name]
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(check_in())
        while slot := await free.get():
            while not (found := await broker.brpop(queues, timeout=1)):
                pass
            tasks.create_task(run(slot, json.loads(found[1])))


if __name__ == "__main__":
    asyncio.run(work(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), "fetching" in sys.argv[4:]))
