"""Line coverage, from calls that are written into the source itself.

They pass through any compiler or bundler, so they need no source map and no coverage package.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import ancestors, root_in
from patchwall_worker.languages.node.sources import SUFFIXES
from patchwall_worker.languages.node.watching import insertions, watcher
from patchwall_worker.runners.protocol import Command, Files, Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk

_HITS = "/tmp/patchwall-lines"
# As Vitest, Jest and our watcher of node:test name the file that is running.
_TEST_FILE = """globalThis.__vitest_worker__?.filepath || \
globalThis[Symbol.for('$$jest-matchers-object')]?.state?.testPath || process.env.PATCHWALL_FILE || ''"""
# A path for each hit would make the record too large, and tests replace the functions of `crypto`.
_FACTOR, _MODULUS = 131071, 2**32 - 5
_MARK = f"[...({_TEST_FILE})].reduce((sum, c) => (sum * {_FACTOR} + c.codePointAt(0)) % {_MODULUS}, 0)"
# Made from a string, so that no compiler, linter or module system looks into it.
_RECORDER = """
// @ts-ignore
function {name}(line) {{ try {{ ({name}.send || ({name}.send = Function("const seen = new Set(), \
fs = process.getBuiltinModule('fs'), mark = {mark}; return (line) => seen.has(line) || \
fs.appendFileSync('{hits}', '{number}:' + (seen.add(line), line) + '@' + mark + ' ')")()))(line); }} \
catch (error) {{}} }}
"""
_FUNCTIONS = {"arrow_function", "function_expression", "function_declaration", "method_definition"}
_FUNCTIONS |= {"generator_function", "generator_function_declaration"}
_INLINE = ("arrow_function", "function_expression", "generator_function")
_NAMING = ("variable_declarator", "assignment_expression")
_LISTS = ("program", "statement_block", "switch_case", "switch_default")
_BRANCHES = (
    "if_statement",
    "else_clause",
    "for_statement",
    "for_in_statement",
    "while_statement",
    "do_statement",
)
_VALUES = ("lexical_declaration", "variable_declaration")
_NOT_RUN = ("import_statement", "empty_statement", "export_statement")
_MUST_LEAD = re.compile(r"""super\s*\(|["']use [\w ]+["']|namespace\b""")


@dataclass(frozen=True)
class _Probe:
    line: int
    node: Node
    before: str
    """With `@` for the call."""
    after: str = ""


def _runs(node: Node) -> bool:
    inner = node.child_by_field_name("declaration") if node.type == "export_statement" else None
    is_statement = node.type.endswith("_statement") and node.type not in _NOT_RUN
    return (is_statement or (inner or node).type in _VALUES) and not _MUST_LEAD.match(text_of(node)[:40])


def _probes_at(node: Node, parent: Node) -> Iterator[_Probe]:
    inner = node.named_children[:1] if node.type == "parenthesized_expression" else []
    line = [*inner, node][0].start_point.row + 1
    if _runs(node) and parent.type in _LISTS:
        yield _Probe(line, node, "@;")
    elif _runs(node) and parent.type in _BRANCHES and node.prev_sibling and node.prev_sibling.type != "(":
        is_body = node.next_sibling is None or node.next_sibling.type in ("else_clause", "while", "comment")
        yield from [_Probe(line, node, "{@;", "}")] * is_body
    elif parent.type == "arrow_function" and node == parent.child_by_field_name("body"):
        yield from [_Probe(line, node, "(@,", ")")] * (node.type != "statement_block")
    elif parent.type == "ternary_expression" and node.is_named and line > parent.start_point.row + 1:
        is_branch = node in map(parent.child_by_field_name, ("consequence", "alternative"))
        yield from [_Probe(line, node, "(@,", ")")] * is_branch


def _probes(root: Node) -> list[_Probe]:
    """A line that defines a function, as `f = () => 1` does, has run only after a call."""
    nodes = list(walk(root, skip=("ambient_declaration",)))
    found = [probe for node in nodes if node.parent for probe in _probes_at(node, node.parent)]
    inside = {probe: any(each.type in _FUNCTIONS for each in ancestors(probe.node)) for probe in found}
    heads = {node.start_point.row + 1 for node in nodes if node.type in _FUNCTIONS}
    return [probe for probe in found if inside[probe] or probe.line not in heads]


def _partly_probed(root: Node, probes: list[_Probe]) -> set[int]:
    """In a line such as `.min(3).refine((s) => ok(s))`, more tests run the rest than call the function."""
    first = {probe.line: probe.node.start_byte for probe in reversed(probes)}
    return {
        line
        for node in walk(root)
        if node.type in _INLINE and node.parent and node.parent.type not in _NAMING
        if first.get(line := node.start_point.row + 1, -1) > node.start_byte
    }


class Probes:
    """A runner that only reads, once the tests have run on `tree`."""

    def __init__(
        self,
        tree: Tree,
        paths: tuple[str, ...],
        recorder: str = _RECORDER,
        *,
        recorded: Collection[str] = (),
        witnessed: Collection[str] = (),
        apart: Mapping[str, str] | None = None,
    ) -> None:
        """`recorder` defines the function that each probe calls with its line.

        `apart` has the files of tests that load their own copy of each module, by their paths in the sandbox.
        """
        self._marked = {_mark(place): file for place, file in (apart or {}).items()}
        self._lines: dict[int, tuple[str, set[int]]] = {}
        self._partial: dict[str, set[int]] = {}
        self.files: dict[str, bytes] = {}
        for number, path in enumerate(paths):
            is_code = path in tree and path.endswith(SUFFIXES) and not re.search(r"\.d\.[cm]?ts$", path)
            if is_code and (root := root_in(tree, path)).child_count and not root.has_error:
                probes = _probes(root)
                self._lines[number] = path, {probe.line for probe in probes}
                self._partial[path] = _partly_probed(root, probes) if apart else set()
                name = f"__patchwallCall{number}"
                calls = [_Probe(0, *each) for each in insertions(root, name, recorded, witnessed)]
                if calls or probes:
                    source = _with_probes(tree.read(path), calls + probes, number, recorder)
                    self.files[path] = source + watcher(name, path).encode() * bool(calls)
        self.tree = tree.with_files(self.files)

    def commands(self, request: TestRequest) -> Iterator[Command]:
        yield Command("coverage", (), self._read, reports=(_HITS,), runs_tests=False)

    def _read(self, _: Outcome, files: Files) -> Report:
        ran, report = defaultdict[bytes, set[str]](set), Report()
        for hit in set(b"".join(files.values()).split()):
            place, mark = hit.partition(b"@")[::2]
            ran[place].add(self._marked.get(mark, ""))
        for number, (path, lines) in self._lines.items():
            by_line = {line: ran[b"%d:%d" % (number, line)] for line in lines}
            report.coverage.append((path, {line: int(bool(by)) for line, by in by_line.items()}, ()))
            known = (n for n in lines - self._partial[path] if by_line[n] and "" not in by_line[n])
            report.run_by[path] = {line: tuple(sorted(by_line[line])) for line in known}
        return report


def _mark(place: str) -> bytes:
    return b"%d" % reduce(lambda total, c: (total * _FACTOR + ord(c)) % _MODULUS, place, 0)


def _end_of_code(node: Node) -> int:
    """A statement without a semicolon takes in the comment after it."""
    while code := [child for child in node.children if child.type != "comment" and child.text]:
        node = code[-1]
    return node.end_byte


def _with_probes(source: bytes, probes: list[_Probe], number: int, recorder: str) -> bytes:
    """Every line keeps its number."""
    name = f"__patchwall{number}"
    # At one place, what ends comes before what starts, and an inner node lies inside an outer one.
    ends = [(_end_of_code(p.node), 0, -at, p.after) for at, p in enumerate(probes)]
    starts = [
        (p.node.start_byte, 1, at, p.before.replace("@", f"{name}({p.line})")) for at, p in enumerate(probes)
    ]
    parts, done = list[bytes](), 0
    for offset, _, _, text in sorted(ends + starts):
        parts += [source[done:offset], text.encode()]
        done = offset
    ending = recorder.format(name=name, number=number, hits=_HITS, mark=_MARK)
    return b"".join([*parts, source[done:], ending.encode()])
