"""Services that run from their own images, which a real registry on loopback serves."""

import glob
import io
import re
import secrets
import shutil
import socket
import subprocess
import tarfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from docker.errors import APIError

from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.server_images import Refusals
from tests.support.sandboxes import DOCKER
from tests.worker.sandbox.test_services import POSTGRES, PSQL, served, services_of

with_engine = pytest.mark.parametrize("backend", [pytest.param(d, marks=pytest.mark.slow) for d in DOCKER])


@pytest.fixture
def publish(tmp_path):
    """Gives the name of an image that is in the registry, and not on the engine."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    host, names = "{}:{}".format(*address), []
    settings = (
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {tmp_path}}}}}\nhttp: {{addr: '{host}'}}"
    )
    (tmp_path / "registry.yml").write_text(settings)
    registry = subprocess.Popen(
        ["docker-registry", "serve", tmp_path / "registry.yml"], stderr=subprocess.DEVNULL
    )

    def push(name, tar):
        repository, tag = f"{host}/{secrets.token_hex(4)}/{name}".rsplit(":", 1)
        client.import_image_from_data(tar, repository=repository, tag=tag)
        names.append(image := f"{repository}:{tag}")
        assert '"error"' not in client.push(repository, tag)
        client.remove_image(image)
        return image

    with closing(engine.connect()) as client:
        try:
            for _ in range(200):
                with suppress(OSError), socket.create_connection(address):
                    break
                time.sleep(0.05)
            yield push
        finally:
            registry.terminate()
            registry.wait()
            for name in names:
                with suppress(APIError):
                    client.remove_image(name)


def files_of(programs, folders=()):
    """The host's programs with their libraries, laid out as in an image."""
    listed = subprocess.check_output(["ldd", *programs], text=True)
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w", dereference=True) as archive:
        for path in {*programs, *re.findall(r"(/\S+) \(0x", listed)}:
            archive.add(Path(path).resolve(), path)
        for folder in folders:
            archive.add(folder, filter=lambda member: None if "bitcode" in member.name else member)
    return tar.getvalue()


@with_engine
def test_servers_come_from_the_images_that_are_pulled(publish, backend, tmp_path, monkeypatch):
    folder = Path(glob.glob("/usr/lib/postgresql/*/bin")[0])
    programs = [str(folder / name) for name in ("postgres", "initdb", "psql")]
    beside = [folder.parent / "lib", f"/usr/share/postgresql/{folder.parent.name}"]
    database = {"image": publish("postgres:99", files_of(programs, beside)), "variables": POSTGRES}
    cache = publish("redis:99", files_of([shutil.which("redis-server"), shutil.which("redis-cli")]))
    monkeypatch.setenv("PATCHWALL_PULL_SERVICES", "on")
    monkeypatch.setenv("PATCHWALL_RUNTIME_DOWNLOADS", "off")
    with (
        SandboxPool(tmp_path) as pool,
        served(pool, backend, services_of(db=database, cache=cache)) as (_, run),
    ):
        place = run(f"{PSQL} -h db -c \"SELECT setting FROM pg_config WHERE name = 'SHAREDIR'\"").output
        assert place.startswith("/opt/patchwall/servers/db/")
        assert run(f"{PSQL} -h db -c \"SELECT 'a' < 'B'\"").output == "t\n"
        assert run("redis-cli -h cache ping").output == "PONG\n"
        assert run("tail -n +3 /proc/net/dev | cut -d: -f1").output.split() == ["lo"]


@with_engine
@pytest.mark.parametrize("is_there", [True, False])
def test_an_image_that_is_missing_or_has_no_server_gives_way(
    publish, backend, is_there, tmp_path, monkeypatch
):
    image = publish("redis:7", files_of([shutil.which("true")]))
    monkeypatch.setenv("PATCHWALL_PULL_SERVICES", "on")
    services = services_of(cache=image if is_there else f"{image}.0.1")
    with SandboxPool(tmp_path) as pool, served(pool, backend, services, ("redis-server",)) as (_, run):
        assert run("redis-cli -h cache ping").output == "PONG\n"


def test_a_refused_image_is_not_asked_for_again_at_once(tmp_path):
    asked = []
    for image in ("a", "a", "b"):
        assert not Refusals(tmp_path).unless_recent(image, lambda image=image: asked.append(image))
    assert asked == ["a", "b"]
    assert Refusals(tmp_path).unless_recent("c", lambda: True)
