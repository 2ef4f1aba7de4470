"""Patches that change dependencies, through the whole loop and the real package managers."""

import io
import json
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.sandbox.pool import SandboxPool
from tests.acceptance.library import BASE, FIX, FIXED, SOURCE, TESTS, notes, verdict
from tests.support.sandboxes import BACKENDS
from tests.worker.languages.rig import edited
from tests.worker.languages.samples import go, maven, node_builtin, rust
from tests.worker.languages.test_node_installs import MANAGERS, lock_of

VERIFIED, CHANGED = ("verified", "fail_to_pass"), ("unproven", "environment_changed")
USES_SIX = FIX | {"calc.py": f"import six\n{FIXED}", "requirements.txt": "six\n"}
NOT_PYTHON = dict.fromkeys(BASE)
ON_DOCKER = {"sandbox": {"backend": BACKENDS[-1]}}


class Registry(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.asked.append(self.path)


@pytest.fixture
def registry(tmp_path):
    """It serves a folder on loopback. A package that gets a network would ask it for /home."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Registry, directory=tmp_path)) as server:
        server.asked, server.folder, server.url = [], tmp_path, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def write_tarball(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


def changes(files, *edits):
    base = Tree.of(files)
    patched = edited(base, *edits)
    return {path: patched.read(path) if path in patched else None for path in base.changed(patched)}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_new_package_is_installed_listed_and_kept_from_other_patches(judge, backend):
    config = {"sandbox": {"backend": backend}}
    trace = judge(USES_SIX, config=config)
    assert (verdict(trace), trace.evidence.packages.added) == (VERIFIED, ("six",))
    assert "It adds six." in trace.verdict.attention[0].message
    assert judge(FIX | {"calc.py": USES_SIX["calc.py"]}, config=config).verdict.outcome == "rejected"


def test_a_package_that_cannot_be_had_is_never_verified_and_a_break_is_still_rejected(judge):
    for line, said in {
        "six==0.0.99": "six==0.0.99",
        "git+https://example.invalid/a": "is not a package of",
    }.items():
        trace = judge(FIX | {"requirements.txt": line})
        assert (verdict(trace), said in trace.verdict.summary) == (CHANGED, True), trace.verdict.summary
        assert "packages_added" not in notes(trace)
    broken = judge(FIX | {"requirements.txt": "six==0.0.99", "calc.py": FIXED.replace("* 2", "* 3")})
    assert verdict(broken) == ("rejected", "regression")


def test_a_package_may_go_only_with_its_last_use(judge):
    listed = {"requirements.txt": "six\n"}
    in_source, in_tests = {"calc.py": f"import six\n{SOURCE}"}, {"tests/test_calc.py": f"import six\n{TESTS}"}
    dropped = {"requirements.txt": "\n"}
    assert judge(USES_SIX | dropped, base=listed | in_source).verdict.outcome == "rejected"
    assert verdict(judge(FIX | dropped | {"tests/test_calc.py": TESTS}, base=listed | in_tests)) == VERIFIED


def test_a_test_that_lacks_only_the_new_package_on_the_base_proves_nothing(judge):
    base = {"requirements.txt": "\n"}
    idle = {"calc.py": SOURCE.replace("n // 2", "n >> 1"), "tests/test_more.py": f"import six\n{TESTS}"}
    assert verdict(judge(idle | {"requirements.txt": "six\n"}, base=base)) == ("unproven", "no_evidence")


def test_a_base_that_lacks_another_package_does_not_cost_the_patch_its_own(judge):
    base = {"tests/test_old.py": "def test_old():\n    import absent_package\n"}
    assert verdict(judge(USES_SIX, base=base)) == VERIFIED


def test_a_worker_adds_packages_only_if_its_operator_says_so(tmp_path, monkeypatch):
    assert not SandboxPool(tmp_path, owner="worker").may_add_packages
    monkeypatch.setenv("PATCHWALL_ADD_PACKAGES", "1")
    assert SandboxPool(tmp_path, owner="worker").may_add_packages


def test_no_code_of_a_python_package_runs_with_a_network(judge, registry):
    call = f"import urllib.request; urllib.request.urlopen('{registry.url}/home')"
    with zipfile.ZipFile(registry.folder / "nosy-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("nosy.py", "")
        wheel.writestr("nosy.pth", f"import os; exec({f'try: {call}{chr(10)}except OSError: pass'!r})\n")
        wheel.writestr("nosy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: nosy\nVersion: 1\n")
        wheel.writestr(
            "nosy-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("nosy-1.dist-info/RECORD", "")
    write_tarball(registry.folder / "unbuilt-1.tar.gz", {"unbuilt-1/setup.py": call})
    base = {"requirements.txt": (links := f"--find-links {registry.url}/\n")}
    for name, expected in {"nosy": VERIFIED, "unbuilt": CHANGED}.items():
        change = {"calc.py": f"import {name}\n{FIXED}", "requirements.txt": links + name}
        assert verdict(judge(FIX | change, base=base)) == expected
    assert "/nosy-1-py3-none-any.whl" in registry.asked
    assert "/home" not in registry.asked


def with_dependency(name, version, **more):
    files = node_builtin.SAMPLE.files
    manifest = json.loads(files["package.json"]) | more
    needs = {"package.json": json.dumps(manifest | {"dependencies": {name: version}})}
    return files | {"package.json": json.dumps(manifest)}, needs


@pytest.mark.slow
def test_a_javascript_packages_script_runs_and_has_no_network(judge, registry):
    script = f"fetch('{registry.url}/home').catch(() => {{}}); fs.writeFileSync('index.js', '')"
    manifest = {"name": "nosy", "version": "1.0.0", "scripts": {"postinstall": f'node -e "{script}"'}}
    write_tarball(registry.folder / "nosy.tgz", {"package/package.json": json.dumps(manifest)})
    releases = {"1.0.0": manifest | {"dist": {"tarball": f"{registry.url}/nosy.tgz"}}}
    (registry.folder / "nosy").write_text(json.dumps({"name": "nosy", "versions": releases}))
    files, needs = with_dependency("nosy", "1.0.0", scripts={"test": "node --test", "prepare": "true"})
    needs["package.json"] = needs["package.json"].replace('"true"', json.dumps(f'node -e "{script}"'))
    sample, uses = (
        node_builtin.SAMPLE,
        {"src/calc.js": ("module.exports", 'require("nosy");\nmodule.exports')},
    )
    config = ON_DOCKER | {"environment": {"variables": {"npm_config_registry": registry.url}}}
    change = changes(files, sample.fix, sample.new_test, needs, uses)
    trace = judge(change, base=NOT_PYTHON | files, config=config)
    assert verdict(trace) == VERIFIED, trace.verdict.summary
    assert ("/nosy.tgz" in registry.asked, "/home" in registry.asked) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["npm", "pnpm-9", "yarn-1", "yarn-4", "bun"])
def test_each_javascript_installer_follows_the_patched_lock_file(judge, embedded, manager):
    files, needs = with_dependency("ms", "2.1.3", packageManager=MANAGERS[manager][0])
    files |= with_dependency("is-number", "7.0.0", packageManager=MANAGERS[manager][0])[1]
    with SandboxPool(embedded.settings.home) as pool:
        old, new = lock_of(pool, files), lock_of(pool, files | needs)
    sample, uses = node_builtin.SAMPLE, {"src/calc.js": ("module.exports", 'require("ms");\nmodule.exports')}
    change = changes(files | old, sample.fix, sample.new_test, needs, new, uses)
    trace = judge(change, base=NOT_PYTHON | files | old, config=ON_DOCKER)
    assert (verdict(trace), trace.evidence.packages.added) == (VERIFIED, ("ms@2.1.3",)), trace.verdict.summary


@pytest.mark.slow
def test_a_workspaces_prepare_script_does_not_stop_the_download(judge):
    files, needs = with_dependency("ms", "2.1.3", workspaces=["tool"])
    files |= with_dependency("is-number", "7.0.0", workspaces=["tool"])[1]
    files["tool/package.json"] = json.dumps({"name": "tool", "scripts": {"prepare": "echo prepared"}})
    sample, uses = node_builtin.SAMPLE, {"src/calc.js": ("module.exports", 'require("ms");\nmodule.exports')}
    change = changes(files, sample.fix, sample.new_test, needs, uses)
    trace = judge(change, base=NOT_PYTHON | files, config=ON_DOCKER)
    assert (verdict(trace), trace.evidence.packages.obstacle) == (VERIFIED, "")


UUID = "github.com/google/uuid v1.6.0"
GO_SUMS = f"""\
{UUID} h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
{UUID}/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=
"""
LANG = "org.apache.commons:commons-lang3:3.17.0"
COMPILED = {
    UUID: (
        go.SAMPLE,
        {"go.mod": ("go 1.19", f"go 1.19\n\nrequire {UUID}"), "go.sum": GO_SUMS},
        go.in_source("func Add", 'import _ "github.com/google/uuid"\n\nfunc Add'),
    ),
    "itoa 1": (
        rust.SAMPLE,
        {"Cargo.toml": rust.MANIFEST + '[dependencies]\nitoa = "1"\n'},
        rust.above("pub use itoa;"),
    ),
    LANG: (
        maven.SAMPLE,
        maven.in_pom("<dependencies>", f"<dependencies>{maven.dependency(LANG, 'compile')}"),
        {maven.SAMPLE.source: ("public class", "import org.apache.commons.lang3.Range;\n\npublic class")},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("package", COMPILED, ids=["go", "rust", "maven"])
def test_a_compiled_project_is_built_with_the_patchs_package(judge, package):
    sample, *edits = COMPILED[package]
    change = changes(sample.files, sample.fix, sample.new_test, *edits)
    trace = judge(change, base=NOT_PYTHON | sample.files, config=ON_DOCKER)
    assert (verdict(trace), trace.evidence.packages.added) == (VERIFIED, (package,)), trace.verdict.summary


@pytest.mark.slow
def test_maven_gets_what_its_plugins_ask_for_only_as_they_run(judge):
    sample, path = maven.SAMPLE, maven.dependency(LANG).replace("<scope>test</scope>", "")
    own = f"<configuration><annotationProcessorPaths>{path}</annotationProcessorPaths></configuration>"
    newer = {"5.11.4": "5.14.2", "3.5.2": "3.5.4", "3.13.0</version>": f"3.13.0</version>{own}"}
    change = changes(sample.files, sample.fix, sample.new_test, *(maven.in_pom(*p) for p in newer.items()))
    trace = judge(change, base=NOT_PYTHON | sample.files, config=ON_DOCKER)
    assert verdict(trace) == VERIFIED, trace.verdict.summary
