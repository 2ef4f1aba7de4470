"""Hosts unlike the developer's: other systems, engines and Pythons, and indexes that need a login."""

import json
import os
import secrets
import threading
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from docker import APIClient
from docker.errors import APIError, NotFound

from patchwall_core.errors import EnvironmentFailed, SandboxUnavailable
from patchwall_core.tree import Tree
from patchwall_images.runner import kernel
from patchwall_worker.sandbox import bubblewrap, debian, engine, recipes
from patchwall_worker.sandbox.engine_traits import EngineTraits
from patchwall_worker.sandbox.host_settings import FOLDER, HostSettings
from patchwall_worker.sandbox.images import Images, Wait
from patchwall_worker.sandbox.pool import SandboxPool, choose_backend
from tests.support.sandboxes import BASE, DOCKER, NO_FILES, lease, sh

needs_docker = pytest.mark.skipif(not DOCKER, reason="no Docker engine answers")


@pytest.mark.parametrize(("switch", "is_named"), [("1", True), ("0", False)])
def test_apparmors_refusal_comes_with_a_profile(switch, is_named, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    (setting := tmp_path / bubblewrap.APPARMOR_SWITCH.name).write_text(f"{switch}\n")
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", setting)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(SandboxUnavailable, match="uid map") as raised:
        bubblewrap.abilities.__wrapped__()
    for remedy in (f"{tmp_path}/bwrap flags=(unconfined) {{ userns, }}", "unprivileged_userns=0"):
        assert (remedy in raised.value.advice) == is_named


def test_a_mac_without_an_engine_is_told_that_it_needs_linux(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    for choose in (lambda: choose_backend(None), bubblewrap.abilities.__wrapped__):
        with pytest.raises(SandboxUnavailable, match=r"^Sandboxes need Linux") as raised:
            choose()
        assert "apt-get" not in raised.value.advice


def test_a_python_without_memfd_create_makes_a_sandbox(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    kernel.let_file_clock_pass()
    with SandboxPool(tmp_path) as pool, lease(pool, "bubblewrap") as sandbox:
        sandbox.reset(NO_FILES)
        assert sh(sandbox, "whoami") == "sandbox\n"


VENDOR = ("vendor.invalid/debian", "stable", "Yarn")
MIRROR = ("mirror.invalid/debian", "trixie", "Debian")


@pytest.mark.parametrize(
    ("system", "sources", "has_lists", "mirror"),
    [
        ("ubuntu", [VENDOR], True, None),
        ("ubuntu", [VENDOR], False, None),
        ("debian", [VENDOR, ("mirror.invalid/remote", "stable", "Debian")], True, "mirror.invalid/remote"),
        ("debian", [VENDOR, MIRROR], False, "mirror.invalid/debian"),
    ],
)
def test_only_debians_own_source_is_taken_for_a_mirror(
    system, sources, has_lists, mirror, tmp_path, monkeypatch
):
    (tmp_path / "lists/partial").mkdir(parents=True)
    (tmp_path / "status").touch()
    lines = (f"deb [trusted=yes arch=all] http://{place} {release} main\n" for place, release, _ in sources)
    (tmp_path / "sources.list").write_text("".join(lines))
    for place, release, origin in sources if has_lists else ():
        stem = f"{tmp_path}/lists/{place.replace('/', '_')}_dists_{release}"
        with open(f"{stem}_Release", "w") as file, open(f"{stem}_main_binary-all_Packages", "w") as packages:
            file.write(f"Origin: {origin}\nSuite: {release}\nComponents: main\n")
            packages.write("Package: a\nVersion: 1\nArchitecture: all\n")
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists"}
    places |= {"State::status": "status", "Cache": "."}
    (tmp_path / "apt.conf").write_text(
        "".join(f'Dir::{key} "{tmp_path}/{name}";\n' for key, name in places.items())
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(
        "platform.freedesktop_os_release", lambda: {"ID": system, "VERSION_CODENAME": "trixie"}
    )
    assert debian.mirrors() == ([f"deb http://{mirror}/ bookworm main"] if mirror else [])


def test_a_mirrors_login_is_taken_out_of_a_bootstrapped_image(tmp_path, monkeypatch):
    (sources := tmp_path / "etc/apt/sources.list").parent.mkdir(parents=True)
    sources.write_text("deb https://robot:word@mirror.invalid/debian/ bookworm main")
    hooks = (
        f'for word; do case $word in --customize-hook=*) sh -ec "${{word#*=}}" hook {tmp_path};; esac; done'
    )
    (tmp_path / "mmdebstrap").write_text(f"#!/bin/sh\n{hooks}")
    (tmp_path / "mmdebstrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(debian, "missing_for_bootstrap", list)
    with debian.bootstrapped(HostSettings({}, {}), float("inf"), threading.Event()):
        assert sources.read_text() == "deb https://mirror.invalid/debian/ bookworm main"


@pytest.fixture
def images(tmp_path):
    """Its `said` holds the progress, and its `build` makes images that do not last."""
    said, built = [], []
    with SandboxPool(tmp_path, progress=said.append) as pool:
        images = pool.containers().images
        images.toolchain("base", threading.Event())

        def build(dockerfile, **fields):
            environment = BASE.model_copy(update={"dockerfile": "Dockerfile", **fields})
            tree, wait = Tree.of({"Dockerfile": dockerfile}), Wait.of(600, threading.Event())
            built.append(images._from_repository(environment, "Dockerfile", tree, secrets.token_hex(), wait))
            return built[-1]

        images.said, images.build = said, build
        yield images
    for tag in built:
        assert engine.removes(lambda client, tag=tag: client.remove_image(tag))


@needs_docker
@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_missing_credential_helper_is_only_a_warning(images, tmp_path, monkeypatch):
    helpers = {"credsStore": "absent", "credHelpers": {"registry.invalid": "gone"}}
    (tmp_path / "config.json").write_text(json.dumps(helpers))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    assert images.inspect(images.build("FROM patchwall-base"))
    assert [
        sum(f"docker-credential-{name}," in line for line in images.said) for name in ("absent", "gone")
    ] == [1, 1]
    monkeypatch.setattr(APIClient, "_get", lambda *_, **__: (_ for _ in ()).throw(APIError("no registry")))
    monkeypatch.setattr(APIClient, "_retrieve_server_version", lambda _: "1.41")
    assert not images._registry_may_have("registry.invalid/debian")


@needs_docker
@pytest.mark.parametrize(
    ("answer", "pulls"), [(NotFound("no such route"), True), (APIError("no network"), False)]
)
def test_an_engine_that_cannot_ask_a_registry_is_made_to_pull(images, answer, pulls, monkeypatch):
    def refuse(*_):
        raise answer

    pulled = []
    monkeypatch.setattr(APIClient, "inspect_distribution", refuse)
    monkeypatch.setattr(
        APIClient, "pull", lambda _, image, **__: pulled.append(image) or [{"error": "denied"}]
    )
    monkeypatch.setattr(Images, "inspect", lambda *_: None)
    monkeypatch.setattr(debian, "missing_for_bootstrap", lambda: ["mmdebstrap"])
    with pytest.raises(EnvironmentFailed, match="needs mmdebstrap"):
        images._debian(Wait.of(60, threading.Event()))
    assert pulled == ["debian:bookworm-slim"] * pulls


@needs_docker
@pytest.mark.parametrize(
    ("default", "variables", "networks"),
    [
        ("runc", {}, ("host", "host")),
        ("runc", {"CONTAINER_RUNTIME": "gvisor"}, ("host", "bridge")),
        ("gvisor", {}, ("bridge", "bridge")),
        ("gvisor", {"SETUP_NETWORK": "named"}, ("named", "named")),
    ],
)
def test_gvisor_gets_a_network_that_it_can_use(default, variables, networks, tmp_path, monkeypatch):
    runtimes = {"runc": {"path": "runc"}, "gvisor": {"path": "/usr/bin/runsc"}}
    monkeypatch.setattr(APIClient, "info", lambda _: {"DefaultRuntime": default, "Runtimes": runtimes})
    monkeypatch.setattr(APIClient, "version", lambda *_, **__: {"ApiVersion": "1.41"})
    for name, value in variables.items():
        monkeypatch.setenv(f"PATCHWALL_{name}", value)
    with SandboxPool(tmp_path) as pool:
        assert (pool.containers().images._network, pool.containers()._setup_network) == networks


@needs_docker
def test_a_runtime_that_only_has_gvisors_name_runs_nothing(tmp_path, monkeypatch, pool):
    with lease(pool, "docker") as plain:
        if "gvisor" in plain.facts.isolation:
            pytest.skip("this engine does run gVisor")
    monkeypatch.setattr(EngineTraits, "is_gvisor", lambda *_: True)
    with (
        SandboxPool(tmp_path) as misled,
        lease(misled, "docker") as sandbox,
        pytest.raises(SandboxUnavailable, match="started on another kernel"),
    ):
        sandbox.reset(NO_FILES)


EVERY_LIMIT = {"MemoryLimit": True, "CpuCfsQuota": True, "PidsLimit": True}
ROOTLESS = {"Rootless": True, "CgroupVersion": "2", "CgroupDriver": "systemd"}
NONE_ENFORCED = {"memory", "cpu", "processes"}


def traits_of(info, podman_controllers=None):
    parts = [{"Name": "Engine" if podman_controllers is None else "Podman Engine"}]
    host = SimpleNamespace(ok=True, json=lambda: {"host": {"cgroupControllers": podman_controllers}})
    client = Mock(info=lambda: EVERY_LIMIT | info, version=lambda: {"Components": parts})
    client.get.return_value = host
    return EngineTraits(client)


@pytest.mark.parametrize(
    ("info", "podman_controllers", "gaps"),
    [
        ({}, None, set()),
        ({"PidsLimit": False}, None, {"processes"}),
        (ROOTLESS, ["cpu", "memory", "pids"], set()),
        (ROOTLESS, ["memory", "pids"], {"cpu"}),
        (ROOTLESS | {"CgroupDriver": "cgroupfs"}, ["cpu", "memory", "pids"], NONE_ENFORCED),
        (ROOTLESS | {"CgroupVersion": "1"}, [], NONE_ENFORCED),
        ({"DefaultRuntime": "g", "Runtimes": {"g": {"path": "/bin/runsc"}}}, None, set()),
        (
            {
                "DefaultRuntime": "g",
                "Runtimes": {"g": {"path": "runsc", "runtimeArgs": ["--ignore-cgroups"]}},
            },
            None,
            NONE_ENFORCED,
        ),
    ],
)
def test_a_limit_that_the_engine_would_drop_is_a_gap(info, podman_controllers, gaps):
    assert traits_of(info, podman_controllers).without_cgroup(None).keys() == gaps


def test_podman_is_not_trusted_with_a_runtime_that_it_only_lists():
    traits = traits_of({"DefaultRuntime": "crun", "Runtimes": {"runsc": {"path": "/usr/bin/runsc"}}}, [])
    with pytest.raises(SandboxUnavailable, match="may ignore a request for the runtime 'runsc'"):
        traits.require("runsc")


@pytest.mark.parametrize(
    ("variables", "apt_logins", "has_logins"),
    [
        ({"PIP_INDEX_URL": "https://index.invalid/repository/pypi-proxy/simple"}, b"", False),
        ({"HTTPS_PROXY": "http://robot:word@proxy.invalid:3128"}, b"", True),
        ({"HTTPS_PROXY": "robot:word@proxy.invalid:3128"}, b"", True),
        ({"PIP_INDEX_URL": "https://index.invalid:8443/aB3dE6gH9jK2mN5p/simple"}, b"", True),
        ({"UV_INDEX_OWN_PASSWORD": "word"}, b"", True),
        ({}, b"machine index.invalid login robot password word", True),
    ],
)
def test_a_login_is_recognised(variables, apt_logins, has_logins):
    assert HostSettings(variables, {f"{FOLDER}/auth.conf": apt_logins}).has_logins == has_logins


@needs_docker
def test_a_build_gets_the_logins_and_its_image_keeps_none(images, monkeypatch):
    word = secrets.token_hex(8)
    files = {f"{FOLDER}/auth.conf": f"password {word}".encode()}
    host = HostSettings({"PIP_INDEX_URL": f"https://robot:{word}@index.invalid"}, files)
    monkeypatch.setattr("patchwall_worker.sandbox.host_settings.for_setup", lambda: host)
    # A shell and a few programs, since the whole of Debian is slow to flatten and to search.
    dockerfile = f"""
        FROM patchwall-base AS whole
        RUN mkdir /small && cp -L --parents /bin/sh /bin/rm /bin/grep \\
            $(ldd /bin/sh /bin/rm /bin/grep | grep -o '/[^ ]*\\.so[^ ]*') /small
        FROM scratch
        COPY --from=whole /small /
        ENV GREETING="two words" ODD="\\$a \\"b\\" 'c' \\\\d="
        VOLUME /data
        RUN echo "$PIP_INDEX_URL" | grep -c robot: > /seen && grep -c password {FOLDER}/auth.conf >> /seen
        RUN echo made''by''a''step > /made
    """
    with closing(engine.connect()) as client:
        tag = images.build(dockerfile)
        config = images.inspect(tag)["Config"]
        assert {"GREETING=two words", """ODD=$a "b" 'c' \\d="""} <= set(config["Env"])
        assert (list(config["Volumes"]), config["Labels"][engine.DEPLOYMENT]) == (["/data"], "default")
        saved = b"".join(client.get_image(tag))
        assert (b"madebyastep" in saved, word.encode() in saved) == (True, False)
        assert word not in repr((client.history(tag), images.inspect(tag)))
        with pytest.raises(EnvironmentFailed):
            images.build("FROM patchwall-base\nRUN true\nRUN false")
        assert client.images(all=True, filters={"label": recipes.DRAFT_LABEL}) == []
