"""Finds tests in JavaScript, TypeScript, Java and Kotlin files, and those that a run's output blames."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from benchmarks.accuracy.history.commits import is_code, is_test
from patchwall_core.tree import Tree
from patchwall_worker import syntax

_JS_CALL = re.compile(r"(it|test)(\.(each|for|concurrent))?[(`<]")
_JVM_TEST = re.compile(
    r"(?ms)^([ \t]+)(?P<test>@(?:Parameterized|Repeated)?Test\b.*?"
    r"\b(?:void|fun) (?P<title>\w+|`[^`]+`)\s*\([^{]*\{(?P<body>.*?)^\1\})"
)
_FAILURE = re.compile(r"FAIL|ERROR|not ok|\(fail\)|[\u00d7✕✖●]|^\s*\d+\) ")


@dataclass(frozen=True)
class Case:
    path: str
    title: str
    start: int
    text: str
    body: str
    """What is between its braces."""
    lines: range


def is_jvm(path: str) -> bool:
    return path.endswith((".java", ".kt"))


def text_of(tree: Tree, path: str) -> str:
    """Unlike `Tree.text`, it can be written back."""
    return tree.read(path).decode(errors="surrogateescape") if path in tree else ""


def written(tree: Tree, texts: dict[str, str]) -> Tree:
    return tree.with_files({path: text.encode(errors="surrogateescape") for path, text in texts.items()})


def cases_in(tree: Tree, path: str) -> Iterator[Case]:
    text = text_of(tree, path)
    if is_jvm(path):
        found = [(m["title"], m.start("test"), m["test"], m["body"]) for m in _JVM_TEST.finditer(text)]
    else:
        found = list(_calls(path, tree.read(path)))
    for title, start, whole, body in found:
        line = text.count("\n", 0, start) + 1
        yield Case(path, title, start, whole, body, range(line, line + whole.count("\n") + 1))


def _calls(path: str, source: bytes) -> Iterator[tuple[str, int, str, str]]:
    parsed, end = syntax.parse(path, source), 0
    for node in syntax.walk(parsed.root_node) if parsed else ():
        if node.type != "expression_statement" or node.start_byte < end:
            continue
        arguments = node.children[0].child_by_field_name("arguments")
        if arguments and arguments.named_children and _JS_CALL.match(syntax.text_of(node)):
            bodies = (each.child_by_field_name("body") for each in arguments.named_children)
            block = next((body for body in bodies if body and body.type == "statement_block"), None)
            start, end = len(source[: node.start_byte].decode(errors="surrogateescape")), node.end_byte
            title = syntax.text_of(arguments.named_children[0])[1:-1]
            yield title, start, syntax.text_of(node), syntax.text_of(block)[1:-1]


def files_of_tests(tree: Tree) -> list[str]:
    return sorted(path for path in tree if is_test(path) and is_code(path))


def blamed(tree: Tree, red: str, green: str) -> list[Case]:
    """Tests that lines new in the red output name, by a frame or by their title beside a sign of failure."""
    usual = set(green.splitlines())
    lines = [line for line in red.splitlines() if line not in usual]
    news, failures = "\n".join(lines), "\n".join(filter(_FAILURE.search, lines))
    found = []
    for path in files_of_tests(tree):
        stem = re.escape(PurePosixPath(path).stem)
        # A frame's path may be shorter or longer than the tree's, or that of a compiled copy.
        namesakes = [p for p in tree if p.endswith("/" + PurePosixPath(path).name) and p != path]
        if any(other in news for other in namesakes) and path not in news:
            continue
        if re.search(rf"\b{stem}\b", news):
            frames = {int(line) for line in re.findall(rf"\b{stem}\.\w+:(\d+)", news)}
            cases = list(cases_in(tree, path))
            titled = [c for c in cases if c.title and re.search(_whole(c.title), failures)]
            found += [c for c in cases if c in titled or frames.intersection(c.lines)]
    return found


def _whole(title: str) -> str:
    return rf"(?m)(?<!\w){re.escape(title)}(?=$|[(:\[]| +(\(|\[|--|\d+ms|Time))"


def rewritten(tree: Tree, cases: Iterable[Case], change: Callable[[Case], str]) -> Tree:
    texts: dict[str, str] = {}
    for case in sorted(cases, key=lambda case: -case.start):
        text = texts.get(case.path) or text_of(tree, case.path)
        texts[case.path] = text[: case.start] + change(case) + text[case.start + len(case.text) :]
    return written(tree, texts)
