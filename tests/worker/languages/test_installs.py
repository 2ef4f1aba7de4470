"""Dependencies are installed in set-up, from the real registries, and serve builds without a network."""

import io
import json
import socket
import tarfile

import pytest

from patchwall_core.errors import EnvironmentFailed
from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples import go, rust

pytestmark = pytest.mark.slow


def tarball(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def test_npm_installs_a_package_and_a_workspace_link_follows_the_tree(pool):
    manifest = {"workspaces": ["packages/*"], "dependencies": {"two": "file:two.tar"}}
    files = {
        "package.json": json.dumps(manifest),
        "two.tar": tarball(
            {"package.json": '{"name": "two", "version": "1.0.0"}', "index.js": "module.exports = 2"}
        ),
        "packages/own/package.json": '{"name": "own", "version": "1.0.0"}',
        "packages/own/index.js": "module.exports = 2",
        "test/a.mjs": 'import test from "node:test"; import assert from "assert"; import two from "two";\n'
        'import own from "own";\ntest("equal", () => assert.equal(own, two));\n',
    }
    with open_rig(pool, project_of(files, "node")) as rig:
        runs = [rig.test(rig.base), rig.test(rig.edited({"packages/own/index.js": ("2", "3")}))]
    assert [statuses(run) for run in runs] == [{"test/a.mjs::equal": s} for s in ("passed", "failed")], runs


UUID_SUMS = """\
github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=
"""
PROJECTS = {
    "go": {
        "go.mod": "module example.invalid/calc\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n",
        "go.sum": UUID_SUMS,
        "calc_test.go": f'{go.HEAD}import "github.com/google/uuid"\n' + go.case("Nil", "uuid.Nil.ID() != 0"),
    },
    "rust": {
        "Cargo.toml": rust.MANIFEST + '[dependencies]\nitoa = "1"\n',
        "src/lib.rs": '#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(7), "7"); }\n',
    },
    "node": {
        "package.json": json.dumps({"dependencies": {"ms": "2.1.3"}}),
        "test/a.js": 'require("node:test")("ms", () => require("assert")(require("ms")("1s")));',
    },
}


@pytest.mark.parametrize("toolchain", ["rust", "node"])
def test_a_library_comes_from_its_registry(pool, toolchain):
    with open_rig(pool, project_of(PROJECTS[toolchain], toolchain)) as rig:
        run = rig.test(rig.base)
    assert list(statuses(run).values()) == ["passed"], run.log


@pytest.fixture
def closed_port():
    """A port that this test holds, and that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


@pytest.mark.parametrize(
    ("toolchain", "variable", "named"),
    [
        ("go", "GOPROXY", "the Go module proxy"),
        ("rust", "CARGO_HTTP_PROXY", "Cargo's registry"),
        ("node", "npm_config_registry", "the npm registry"),
    ],
)
def test_a_registry_that_does_not_answer_is_named(pool, closed_port, toolchain, variable, named):
    variables = {variable: closed_port, "CARGO_NET_RETRY": "0", "npm_config_fetch_retries": "0"}
    variables |= {"NO_PROXY": "", "no_proxy": ""} if toolchain == "rust" else {}
    project = project_of(PROJECTS[toolchain], toolchain, {"environment": {"variables": variables}})
    with pytest.raises(EnvironmentFailed) as raised, open_rig(pool, project):
        pass
    assert named in raised.value.advice, raised.value.log
