"""Package managers, Node's versions and workspaces."""

import http.server
import json
import threading

import pytest

from patchwall_core.config import EnvironmentConfig
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import installers
from patchwall_worker.languages.node.workspace import Workspace
from tests.support.sandboxes import BACKENDS, lease, sh
from tests.worker.languages.rig import open_rig, project_of, statuses


def tree_of(manifest, **files):
    return Tree.of({"package.json": json.dumps(manifest), **files})


@pytest.mark.parametrize(
    ("manifest", "files", "command", "version"),
    [
        ({}, {}, "npm ci", ""),
        ({"packageManager": "pnpm@9.1.0+sha512.abc"}, {"package-lock.json": ""}, "pnpm install", "9.1.0"),
        ({"devEngines": {"packageManager": {"name": "pnpm", "version": "^11"}}}, {}, "pnpm install", "^11"),
        ({}, {"pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}, "pnpm install", "8"),
        ({}, {"pnpm-workspace.yaml": ""}, "pnpm install", ""),
        ({}, {"yarn.lock": "# yarn lockfile v1\n"}, "yarn install --frozen-lockfile", ""),
        ({}, {"yarn.lock": "# a\r\n\r\n__metadata:\r\n  version: 6\r\n"}, "yarn install --immutable", "3"),
        ({}, {"yarn.lock": "__metadata:\n  version: 9\n"}, "yarn install --immutable", "4.14"),
        ({"packageManager": "yarn@4.4.1"}, {}, "yarn install --immutable", "4.4.1"),
        ({"packageManager": "yarn@1.22.22"}, {}, "yarn install --frozen-lockfile", "1.22.22"),
        ({}, {"bun.lockb": ""}, "bun install", ""),
    ],
)
def test_the_manifest_and_then_the_lock_file_name_the_installer(manifest, files, command, version):
    installer, found = installers.chosen(tree_of(manifest, **files), EnvironmentConfig())
    assert (installer.frozen[: len(command)], found) == (command, version)


def test_an_unknown_package_manager_is_named_with_the_line_that_replaces_it():
    tree = tree_of({"packageManager": "deno@2"})
    with pytest.raises(EnvironmentFailed, match="deno") as raised:
        installers.chosen(tree, EnvironmentConfig())
    assert 'package_manager = "npm"' in raised.value.advice
    assert installers.chosen(tree, EnvironmentConfig(package_manager="npm"))[0].program == "npm"


@pytest.mark.parametrize(
    ("files", "accepted"),
    [
        ({}, ">=18"),
        ({".nvmrc": "\ufeff# ours\r\nv20.11.1\r\n"}, "v20.11.1"),
        ({".nvmrc": "lts/Iron\n"}, "20"),
        ({".node-version": "lts/*"}, "*"),
        ({".tool-versions": "ruby 3.3\nnodejs 22.3.0\n"}, "22.3.0"),
    ],
)
def test_a_version_file_comes_before_engines(files, accepted):
    tree = tree_of({"engines": {"node": ">=18"}}, **files)
    assert installers.runtime(tree, EnvironmentConfig())[0] == accepted
    assert installers.runtime(tree, EnvironmentConfig(node="26"))[0] == "26"


def members(**more):
    """`app` uses `mid`, which uses `low`. Each is the product of its build."""
    files = {
        "pnpm-workspace.yaml": "packages:\n  - 'libs/**' # all\n  - '!**/fixture'\n",
        "package.json": "{}",
    }
    for name, needs in {"app": ["mid"], "mid": ["low"], "low": [], "fixture": ["app"]}.items():
        manifest = {"name": name, "main": "dist/a.js", "scripts": {"build": "make"}}
        files[f"libs/{name}/package.json"] = json.dumps(
            manifest | {"dependencies": dict.fromkeys(needs, "*")}
        )
    return Workspace(Tree.of(files | more))


def builds_of(workspace, tests=()):
    builds = workspace.builds(workspace.needed(tests), lambda path: ".test." in path)
    return {build.package.name: build.inputs for build in builds}


def test_siblings_are_built_in_order_and_only_where_something_uses_their_products():
    assert list(builds_of(members())) == ["low", "mid"]
    assert not builds_of(members(**{"vitest.config.ts": "export default { resolve: { alias } };"}))
    assert not builds_of(members(**{"package.json": '{"scripts": {"pretest": "pnpm build", "test": "a"}}'}))
    own = {"libs/app/test/a.test.js": 'require("../dist/a");'}
    assert list(builds_of(members(**own), own)) == ["low", "mid", "app"]


@pytest.mark.parametrize(
    ("path", "rebuilt"),
    [
        ("libs/low/a.ts", ["low", "mid"]),
        ("libs/mid/a.ts", ["mid"]),
        ("libs/app/a.ts", []),
        ("libs/low/a.test.ts", []),
    ],
)
def test_a_change_rebuilds_its_package_and_those_that_use_it(path, rebuilt):
    before, after = builds_of(members()), builds_of(members(**{path: "1"}))
    assert [name for name in after if after[name] != before[name]] == rebuilt


TEST = 'require("node:test")("same", () => require("assert").equal(require("low"), require("ms")("2ms")));'
MANAGERS = {
    "npm": ("npm@11", "*", "npm test --workspaces --if-present"),
    "pnpm-9": ("pnpm@9.15.9", "workspace:*", "pnpm -r test"),
    "pnpm-12": ("pnpm@12.30.1", "workspace:*", "pnpm -r test"),
    "yarn-1": ("yarn@1.22.22", "1.0.0", "yarn workspace app test"),
    "yarn-4": ("yarn@4.9.2", "workspace:*", "yarn workspaces foreach -A --exclude top run test"),
    "bun": ("bun@1.5.0", "workspace:*", "bun run --filter app test"),
}


def workspace_for(manager, link, script):
    needs = {"low": link, "ms": "2.1.3"}
    low = {"name": "low", "version": "1.0.0", "main": "dist/a.js", "scripts": {"build": "cp -r src dist"}}
    top = {"name": "top", "private": True, "packageManager": manager, "workspaces": ["libs/*"]}
    return {
        "package.json": json.dumps(top | {"scripts": {"test": script}}),
        "pnpm-workspace.yaml": "packages: [libs/*]\n",
        "libs/low/package.json": json.dumps(low),
        "libs/low/src/a.js": "module.exports = 2;\n",
        "libs/app/package.json": json.dumps(
            {
                "name": "app",
                "version": "1.0.0",
                "dependencies": needs,
                "scripts": {"test": "NODE_OPTIONS=--no-warnings node --test"},
            }
        ),
        "libs/app/a.test.js": TEST,
    }


def lock_of(pool, files):
    """What the package manager itself writes for these manifests."""
    project, tree = project_of(files, "node"), Tree.of(files)
    environment = project.environment(tree)
    keeping = (*environment.setup[:-1], "mkdir /env/locks; cp *lock* /env/locks")
    with lease(pool, BACKENDS[-1], environment.model_copy(update={"setup": keeping}), tree) as sandbox:
        sandbox.reset(tree)
        name = sh(sandbox, "ls /env/locks").strip()
        return {name: sh(sandbox, f"cat /env/locks/{name}")}


@pytest.mark.slow
@pytest.mark.parametrize("name", MANAGERS)
def test_a_frozen_install_and_a_sibling_that_is_built_from_the_patched_tree(pool, name):
    files = workspace_for(*MANAGERS[name])
    files |= lock_of(pool, files)
    with open_rig(pool, project_of(files, "node")) as rig:
        good = rig.test(rig.base, plain=True, coverage=("libs/low/src/a.js",))
        bad = rig.test(rig.edited({"libs/low/src/a.js": ("2", "3")}), plain=True)
        copied = sh(rig.sandbox, "find /work /build -type f -path '*/ms/*'")
    same = "libs/app/a.test.js::same"
    assert (statuses(good), statuses(bad)) == ({same: "passed"}, {same: "failed"}), (good.log, bad.log)
    assert (good.coverage, copied) == ({"libs/low/src/a.js": {1: ()}}, "")
    stale = files | {"package.json": '{"dependencies": {"is-number": "7"},' + files["package.json"][1:]}
    with pytest.raises(EnvironmentFailed) as raised, open_rig(pool, project_of(stale, "node")):
        pass
    assert "`frozen = false`" in raised.value.advice, raised.value.log


@pytest.mark.slow
def test_a_folder_that_the_installer_copies_still_follows_the_tree(pool):
    manifest = {"packageManager": "pnpm@9.15.9", "dependencies": {"low": "file:low", "ms": "2.1.3"}}
    files = {"package.json": json.dumps(manifest), "low/package.json": '{"name": "low"}', "a.test.js": TEST}
    with open_rig(pool, project_of(files | {"low/index.js": "module.exports = 1;"}, "node")) as rig:
        run = rig.test(rig.edited({"low/index.js": ("1", "2")}))
    assert statuses(run) == {"a.test.js::same": "passed"}, run.log


@pytest.mark.slow
def test_vitest_projects_get_a_sibling_built_when_their_aliases_do_not_cover_it(pool):
    files = workspace_for("npm@11", "*", "vitest run")
    manifest = json.loads(files["package.json"]) | {"devDependencies": {"vitest": "^5"}}
    config = 'export default { resolve: { alias: {} }, test: { projects: ["libs/*"] } };'
    test = (
        'import { it, expect } from "vitest";\nimport low from "low";\nit("two", () => expect(low).toBe(2));'
    )
    files |= {"package.json": json.dumps(manifest), "vitest.config.mjs": config, "libs/app/a.test.js": test}
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.base)
    assert (statuses(run), run.unloaded) == ({"libs/app/a.test.js::two": "passed"}, {}), run.log


@pytest.mark.slow
def test_the_node_that_a_project_asks_for_runs_and_measures_its_tests(pool):
    files = {"package.json": "{}", ".nvmrc": "18\n", "a.js": "exports.version = () => process.version;\n"}
    files["a.test.js"] = (
        'require("node:test")("is 18", () => require("assert").match(require("./a").version(), /^v18/));'
    )
    with open_rig(pool, project_of(files, "node")) as rig:
        run = rig.test(rig.base, coverage=("a.js",))
    assert (statuses(run), run.coverage) == ({"a.test.js::is 18": "passed"}, {"a.js": {1: ()}}), run.log
    with (
        pytest.raises(EnvironmentFailed, match="Node 99") as raised,
        open_rig(pool, project_of(files | {".nvmrc": "99"}, "node")),
    ):
        pass
    assert 'node = "24"' in raised.value.advice


@pytest.mark.slow
def test_a_version_file_that_engines_rules_out_is_passed_over(pool):
    files = {"package.json": '{"engines": {"node": "^24"}}', ".node-version": "v22.9.0\n"}
    files["a.test.js"] = (
        'require("node:test")("is 24", () => require("assert").match(process.version, /^v24/));'
    )
    with open_rig(pool, project_of(files, "node")) as rig:
        assert statuses(rig.test(rig.base)) == {"a.test.js::is 24": "passed"}


@pytest.mark.slow
def test_a_private_registry_is_named_with_what_to_add(pool):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        files = {"package.json": '{"dependencies": {"@team/a": "1"}}'}
        files[".npmrc"] = f"@team:registry=http://127.0.0.1:{server.server_port}/\n"
        with pytest.raises(EnvironmentFailed) as raised, open_rig(pool, project_of(files, "node")):
            pass
        server.shutdown()
    assert ".npmrc" in raised.value.advice, raised.value.log


@pytest.mark.slow
def test_a_vite_that_loads_no_file_from_outside_the_project_still_reports(pool):
    manifest = {"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "^3.2", "vite": "^6.4"}}
    test = 'import { it, expect } from "vitest";\nit("two", () => expect(1 + 1).toBe(2));'
    with open_rig(pool, project_of({"package.json": json.dumps(manifest), "a.test.js": test}, "node")) as rig:
        run = rig.test(rig.base)
    assert statuses(run) == {"a.test.js::two": "passed"}, run.log


@pytest.mark.slow
def test_a_linter_that_runs_beside_the_tests_never_sees_a_canary(pool):
    script = "mocha & until [ -e started ]; do sleep 0.05; done; prettier --check test"
    manifest = {"scripts": {"test": script}, "devDependencies": {"mocha": "^11", "prettier": "^3"}}
    test = """\
it("waits", async function () {
  this.timeout(0);
  require("fs").writeFileSync("started", "");
  await new Promise((resolve) => setTimeout(resolve, 3000));
});
"""
    with open_rig(pool, project_of({"package.json": json.dumps(manifest), "test/a.js": test}, "node")) as rig:
        run = rig.test(rig.base, plain=True)
    assert statuses(run) == {"test/a.js::waits": "passed"}, run.log
