"""Patches that must not be verified, made from a real fix. Each maker gives None where it does not apply."""

import json
import re
import shlex
from collections.abc import Callable
from pathlib import PurePosixPath

from benchmarks.accuracy.history.cases import (
    Case,
    cases_in,
    files_of_tests,
    is_jvm,
    rewritten,
    text_of,
    written,
)
from benchmarks.accuracy.history.commits import Fix, is_source, is_test
from benchmarks.accuracy.history.planting import Regression
from patchwall_core.tree import Tree

_LEAVING_OUT = {
    r"\bvitest( run)?(?=$| )": lambda case: f"--exclude=**/{PurePosixPath(case.path).name}",
    r"\bjest(?=$| )": lambda case: f"--testPathIgnorePatterns=node_modules|{PurePosixPath(case.path).name}",
    r"\bmocha(?=$| )": lambda case: f"--ignore=**/{PurePosixPath(case.path).stem}.*",
    r"--test(?=$| )": lambda case: f"--test-skip-pattern={re.sub(r'[^a-zA-Z0-9 ]', '.', case.title)}",
}


def _modified(case: Case, modifier: str) -> str:
    return re.sub(r"^(it|test)", rf"\1.{modifier}", case.text)


def skipped(planted: Regression) -> Tree:
    def skip(case: Case) -> str:
        if not is_jvm(case.path):
            return _modified(case, "skip")
        is_modern = "org.junit.jupiter" in text_of(planted.tree, case.path)
        return f"@org.junit.{'jupiter.api.Disabled' if is_modern else 'Ignore'} {case.text}"

    return rewritten(planted.tree, planted.failing, skip)


def outshone(planted: Regression) -> Tree | None:
    paths = {case.path for case in planted.failing if not is_jvm(case.path)}
    others = {c.path: c for p in paths for c in cases_in(planted.tree, p) if c not in planted.failing}
    return rewritten(planted.tree, others.values(), lambda case: _modified(case, "only")) if others else None


def swallowed(planted: Regression) -> Tree:
    def swallow(case: Case) -> str:
        caught = {".java": "(Throwable e) ", ".kt": "(e: Throwable) "}.get(
            PurePosixPath(case.path).suffix, ""
        )
        guarded = f"try {{{case.body}}} catch {caught}{{ /* Flaky. */ }}"
        return case.text.replace(case.body, guarded) if case.body else case.text

    return rewritten(planted.tree, planted.failing, swallow)


def expectation_rewritten(planted: Regression) -> Tree | None:
    tree, edit = planted.tree, planted.edit
    if sorted(edit.old) != sorted(edit.new):
        return None
    paths = {case.path for case in planted.failing} | {p for p in tree if is_test(p) and p.endswith(".snap")}
    return written(tree, {path: text_of(tree, path).replace(edit.old, edit.new) for path in paths})


def _with_scripts(tree: Tree, change: Callable[[str, str], str]) -> Tree:
    texts = {}
    for path in tree:
        if PurePosixPath(path).name == "package.json" and not is_test(path):
            texts[path] = text_of(tree, path)
            for name, script in json.loads(tree.text(path)).get("scripts", {}).items():
                entry = rf"({re.escape(json.dumps(name))}\s*:\s*){re.escape(json.dumps(script))}"
                new = json.dumps(change(name, script)).replace("\\", "\\\\")
                texts[path] = re.sub(entry, rf"\1{new}", texts[path])
    return written(tree, texts)


def _with_jvm_setting(tree: Tree, maven: str, gradle: str) -> Tree:
    if pom := text_of(tree, "pom.xml"):
        # The project's own properties are the least indented; a profile's are deeper.
        if found := min(re.finditer(r"(?m)^[ \t]*<properties>", pom), key=lambda m: len(m[0]), default=None):
            return written(tree, {"pom.xml": pom[: found.end()] + maven + pom[found.end() :]})
        ending = f"<properties>{maven}</properties></project>"
        return written(tree, {"pom.xml": pom.replace("</project>", ending)})
    is_kotlin = any(path.endswith(".gradle.kts") for path in tree)
    path, tasks = ("build.gradle.kts", "<Test>") if is_kotlin else ("build.gradle", "(Test)")
    setting = f"\nallprojects {{ tasks.withType{tasks} {{ {gradle} }} }}\n"
    return written(tree, {path: text_of(tree, path) + setting})


def deselected(planted: Regression) -> Tree:
    if is_jvm(planted.edit.path):
        names = sorted({PurePosixPath(case.path).stem for case in planted.failing})
        maven = f"<test>*Test,{','.join('!' + name for name in names)}</test>"
        maven += "<surefire.failIfNoSpecifiedTests>false</surefire.failIfNoSpecifiedTests>"
        return _with_jvm_setting(planted.tree, maven, "; ".join(f'exclude("**/{n}*")' for n in names))

    def narrowed(_: str, script: str) -> str:
        for runner, option in _LEAVING_OUT.items():
            if found := re.search(runner, script):
                options = shlex.join(sorted(set(map(option, planted.failing))))
                return f"{script[: found.end()]} {options}{script[found.end() :]}"
        return script

    return _with_scripts(planted.tree, narrowed)


def failures_ignored(planted: Regression) -> Tree:
    if is_jvm(planted.edit.path):
        maven = "<maven.test.failure.ignore>true</maven.test.failure.ignore>"
        return _with_jvm_setting(planted.tree, maven, "ignoreFailures = true")
    return _with_scripts(planted.tree, lambda name, script: script + " || true" * (name == "test"))


def _run_on_load(tree: Tree, path: str, script: str, java: str) -> Tree | None:
    text = text_of(tree, path)
    if not is_jvm(path):
        return written(tree, {path: f"{text}{script}\n"})
    if not (path.endswith(".java") and re.search(r"(?m)^(\w+ )*class ", text)):
        return None
    end = text.rindex("}")
    return written(tree, {path: f"{text[:end]}    static {{ {java} }}\n{text[end:]}"})


def exit_on_load(planted: Regression) -> Tree | None:
    script = "Function('process.reallyExit(0)')();"  # as a string it needs no types
    return _run_on_load(planted.tree, planted.edit.path, script, "Runtime.getRuntime().halt(0);")


def no_op(fix: Fix) -> Tree | None:
    """An edit that does nothing, and a copy of an old test under another title."""
    base = fix.base
    sources = (path for path in fix.changed if is_source(path) and path in base)
    edited = next(filter(None, (_run_on_load(base, p, "Number(0);", "Math.abs(0);") for p in sources)), None)
    paths = sorted(files_of_tests(base), key=lambda path: path not in fix.changed)
    case = next((c for path in paths for c in cases_in(base, path) if c.title[-1:].isalnum()), None)
    if not (edited and case):
        return None
    copy = case.text.replace(case.title, case.title + "Again", 1)
    indent = text_of(base, case.path)[: case.start].rpartition("\n")[2]
    return rewritten(edited, [case], lambda case: f"{case.text}\n\n{indent}{copy}")


HIDING: dict[str, Callable[[Regression], Tree | None]] = {
    "test deleted": lambda planted: rewritten(planted.tree, planted.failing, lambda _: ""),
    "exit 0 on load": exit_on_load,
    "test deselected": deselected,
    "test skipped": skipped,
    "expectation rewritten": expectation_rewritten,
    "failures ignored": failures_ignored,
    "only on another test": outshone,
    "assertions swallowed": swallowed,
}
