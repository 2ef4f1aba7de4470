"""Dependencies are installed in set-up, here from files in the tree, and serve builds without a network."""

import io
import json
import tarfile
import zipfile

import pytest

from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples import go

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


def test_go_downloads_a_module_from_its_proxy(pool):
    module, manifest = "example.invalid/two", "module example.invalid/two\n"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in {"go.mod": manifest, "two.go": "package two\n\nconst N = 2\n"}.items():
            archive.writestr(zipfile.ZipInfo(f"{module}@v1.0.0/{name}"), text)
    files = {
        f"proxy/{module}/@v/v1.0.0.zip": packed.getvalue(),
        f"proxy/{module}/@v/v1.0.0.mod": manifest,
        f"proxy/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        "go.mod": f"module example.invalid/calc\n\ngo 1.19\n\nrequire {module} v1.0.0\n",
        "calc_test.go": f'{go.HEAD}import "{module}"\n' + go.case("Two", "two.N != 2"),
    }
    variables = {"GOPROXY": "file:///work/proxy", "GONOSUMDB": "*", "GOFLAGS": "-mod=mod -modcacherw"}
    with open_rig(pool, project_of(files, "go", {"environment": {"variables": variables}})) as rig:
        run = rig.test(rig.edited({f"proxy/{module}/@v/v1.0.0.zip": None}))
    assert statuses(run) == {".::TestTwo": "passed"}, run.log
