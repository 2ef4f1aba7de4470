"""What package.json says about dependencies and about running the tests."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import Table, mix_manifest
from patchwall_worker.languages.conventions import in_test_folder
from patchwall_worker.runners.tally import json_object, table

RUNNERS = ("vitest", "jest", "mocha")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
_FOR_TESTS = re.compile(r"jest|mocha|vitest|ava|tap|scripts/(pre|post)?(test|unit|spec|jest|mocha)[^/]*")
_BUILDS = re.compile(r"build|compile|bundle|generate")
_SCRIPT_CALL = re.compile(
    r"(?:npm (?:run(?:-script)? )?|(?:yarn|pnpm) (?:run )?)(?:-s |--silent )?([\w:.-]+)"
)
_WITH_VALUE = re.compile(
    r"-[rRtugfsOjnC]|--(require|import|(experimental-)?loader|reporter|timeout|ui|config|package|grep|fgrep|slow"
    r"|file|extension|ignore|exclude|conditions|retries|reporter-options?|node-option|spec|opts|compilers"
    r"|globals?|jobs|env-file|watch-(files|ignore)|tsconfig|disable-warning"
    r"|test-(concurrency|timeout|shard|reporter(-destination)?|(name|skip)-pattern|coverage-\w+))"
)
"""The options of Mocha and Node. Both are given single files, so their patterns must be told apart."""
_OVERRULED = re.compile(
    r"--|-[bw]|--(test|run|bail|parallel|runInBand|watch(All)?)(=.*)?"
    r"|(?P<valued>-[ROj]|--(jobs|maxWorkers|\S*reporter(s|-destination|-options?)?))(?P<value>=.*)?"
)


@dataclass(frozen=True)
class Plan:
    runner: str
    """One of RUNNERS, `node` for node:test, or `script` for any other."""
    program: str = ""
    options: list[str] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def read(tree: Tree) -> Table:
    return json_object(tree.text("package.json"))


def required(package: Table) -> Table:
    return {name: version for key in _DEPENDENCIES for name, version in table(package.get(key)).items()}


def shipped(package: Table) -> list[str]:
    """Its entry points, and what `files` lists, except for a folder of tests."""
    entries = json.dumps([package.get(key) for key in ("main", "module", "browser", "bin", "exports")])
    listed = [posixpath.normpath(each) for each in _strings(json.dumps(package.get("files")))]
    kept = [each for each in listed if not re.match(r"(tests?|spec|__tests__)\b|\.$|\*", each)]
    names = [*_strings(entries), *kept, *(f"{each}/*" for each in kept)]
    # A wildcard also matches tests that lie beside the source, unless its own folder has a test's name.
    return [name for name in names if "*" not in name or in_test_folder(name)]


def _strings(text: str) -> list[str]:
    """The values in JSON, without the keys."""
    return [value for value, colon in re.findall(r'"([^"]*)"(:?)', text) if not colon]


def _commands(scripts: Table, name: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
    for command in map(str.strip, re.split(r"&&|\|\||;", str(scripts.get(name, "")))):
        call = _SCRIPT_CALL.match(command)
        # A script may be named after the runner that it starts.
        if not (call and call[1] in scripts and call[1] in RUNNERS):
            yield command
        if call and call[1] not in (*callers, name) and len(callers) < 4:
            yield from _commands(scripts, call[1], (*callers, name))


def _plan_of(command: str) -> Plan | None:
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    variables = dict(word.split("=", 1) for word in words if re.match(r"[A-Z_]+=", word))
    for index, word in enumerate(words):
        program = re.sub(r"^_|\.[cm]?js$", "", posixpath.basename(word))
        if index and words[index - 1] in ("--env", "--plugin"):
            continue  # A linter's option.
        if program in RUNNERS or (program in ("node", "tsx") and "--test" in words[index:]):
            if flags := [each for each in words[:index] if each.startswith("--experimental")]:
                variables["NODE_OPTIONS"] = " ".join([variables.get("NODE_OPTIONS", ""), *flags])
            options, patterns = _arguments(program, words[index + 1 :])
            return Plan(program if program in RUNNERS else "node", program, options, patterns, variables)
    return None


def _arguments(program: str, words: list[str]) -> tuple[list[str], list[str]]:
    """Jest and Vitest have too many options to know. From the first, their words stay in their order."""
    in_order = program in ("jest", "vitest")
    options, patterns, rest = list[str](), list[str](), iter(words)
    for word in takewhile(lambda word: not re.match(r"\d?[|>]", word), rest):
        overruled = _OVERRULED.fullmatch(word)
        if (overruled and overruled["valued"] and not overruled["value"]) or (program, word) == (
            "jest",
            "-w",
        ):
            next(rest, None)
        elif overruled or (program == "vitest" and word in ("run", "watch", "dev")):
            continue
        elif word.startswith("-") or (in_order and options):
            options += [word, next(rest, "")] if _WITH_VALUE.fullmatch(word) and not in_order else [word]
        else:
            patterns.append(word)
    return options, patterns


def _joined(plans: list[Plan]) -> Plan:
    """Several calls of a runner become one, if only their files differ. None of them may be left out."""
    kinds = [replace(each, patterns=["*"] if each.patterns else []) for each in plans]
    if any(kind != kinds[0] for kind in kinds):
        return Plan("script")
    return replace(plans[0], patterns=list(dict.fromkeys(p for each in plans for p in each.patterns)))


def script_words(tree: Tree, path: str = "package.json") -> set[str]:
    """The words of the test script, and of the scripts that it calls, except those that build."""
    scripts, found, pending = table(json_object(tree.text(path)).get("scripts")), set[str](), ["test"]
    while pending:
        name = pending.pop()
        text = " ".join(str(scripts.get(prefix + name, "")) for prefix in ("pre", "", "post"))
        words = {word for word in re.findall(r"[\w:./-]+", text) if not _BUILDS.search(word)} - found
        found |= words
        pending += words & scripts.keys()
    return set(map(posixpath.normpath, found))


def plan(tree: Tree, *, imports_node_test: bool) -> Plan:
    package = read(tree)
    scripts = table(package.get("scripts"))
    if found := list(filter(None, map(_plan_of, _commands(scripts, "test")))):
        return _joined(found)
    if imports_node_test:
        return Plan("node", "node")
    runner = next((name for name in RUNNERS if name in required(package)), None)
    if "no test specified" not in str(scripts.get("test", "no test specified")):
        return Plan("script")
    return Plan(runner or "node", runner or "node")


def needs_build(tree: Tree) -> bool:
    """Whether the tests ask for the build script, or what the package exports is its product."""
    package = read(tree)
    scripts = table(package.get("scripts"))
    before = [*_commands(scripts, "pretest"), *_commands(scripts, "test")]
    main = posixpath.normpath(str(package.get("main", "package.json")))
    product = not any(path in tree for path in (main, f"{main}.js", f"{main}/index.js"))
    transpiles = bool({"vitest", "ts-jest", "ts-node", "tsx", "@swc/jest"} & required(package).keys())
    asked = any(re.search(r"\bbuild\b|^tsc(?!.*noEmit)", command) for command in before)
    return "build" in scripts and (asked or (product and not transpiles))


def install_command(tree: Tree) -> str:
    """The project's own scripts are left out: `prepare` often needs git, and its products would be lost."""
    quiet = "--ignore-scripts --no-audit --no-fund"
    install = f"npm install --legacy-peer-deps {quiet}"
    if "pnpm-lock.yaml" in tree:
        version = 9 if re.match(r"lockfileVersion: .?9", tree.text("pnpm-lock.yaml")) else 8
        return f"npx --yes pnpm@{version} install --config.package-manager-strict=false --ignore-scripts"
    if "yarn lockfile v1" in tree.text("yarn.lock")[:200]:
        install = "npx --yes yarn@1 install --ignore-scripts --ignore-engines"
    elif "package-lock.json" in tree or "npm-shrinkwrap.json" in tree:
        install = f"{{ npm ci {quiet} || {install}; }}"
    return f"{install} && {{ npm rebuild || true; }}"


def dependencies(tree: Tree) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (path for path in tree if "node_modules/" not in path):
        if posixpath.basename(path) == "package.json":
            package = json_object(tree.text(path))
            wanted = required(package) | table(package.get("overrides")) | table(package.get("resolutions"))
            found |= {path: json.dumps(wanted, sort_keys=True)} if wanted else {}
        elif path in _LOCKS[:2]:
            found[path] = "\n".join(sorted(re.findall(r'"(?:resolved|integrity)": "(.*)"', tree.text(path))))
        elif path in (*_LOCKS, ".npmrc"):
            found[path] = tree.entries[path].blob
    return found


def mix(path: str, source: Tree, tests: Tree) -> bytes | None:
    called = {("scripts", word) for word in script_words(tests, path)}

    def follows_tests(keys: tuple[str, ...]) -> bool:
        return keys in called or bool(_FOR_TESTS.fullmatch("/".join(keys)))

    return mix_manifest(path, source, tests, json_object, json.dumps, follows_tests)
