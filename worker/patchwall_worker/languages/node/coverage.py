"""Line coverage, from the runner's LCOV report or from V8's own counters."""

from typing import Any
from urllib.parse import unquote

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.languages.node.sources import SUFFIXES
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.tally import Tally, json_object, tables
from patchwall_worker.syntax import walk

LCOV, V8 = "/tmp/coverage", "/tmp/v8-coverage"
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_NOT_RUN = ("import_statement", "empty_statement", "function_declaration")


def measure(tally: Tally, tree: Tree) -> None:
    cwd = f"{tally.shell.cwd}/"
    scripts = [each for report in tally.read(f"{V8}/*") for each in tables(json_object(report).get("result"))]
    paths = [unquote(str(each.get("url")).partition("?")[0]).removeprefix("file://") for each in scripts]
    loaded = {
        path.removeprefix(cwd) for path in paths if path.startswith(cwd) and "node_modules/" not in path
    }
    # A source file that was not loaded may have run all the same, as a product of the build.
    built = any(path not in tree and path.endswith(SUFFIXES) for path in loaded)
    for report in tally.read(f"{LCOV}/lcov.info"):
        calls = read_lcov(report, cwd, calls=True)
        for path, hits in read_lcov(report, cwd).items():
            if path in tally.request.coverage and (any(hits.values()) or not built):
                starts = {node.start_point.row + 1 for node in _outer_functions(tree, path)}
                tally.cover(path, hits | {line: n for line, n in calls[path].items() if line in starts})
    for path in (path for path in tally.request.coverage if path in tree and path.endswith(SUFFIXES)):
        for ranges in (
            _ranges(script) for script, own in zip(scripts, paths, strict=True) if own == cwd + path
        ):
            # The offsets of transpiled code say nothing about its source.
            if ranges and abs(ranges[0][1] - _units(tree.read(path))) <= 1:
                tally.cover(path, _hits(tree, path, sorted(ranges, key=lambda each: each[1] - each[0])))
        if loaded and path not in loaded and not built:
            tally.cover_unused(path, tree.text(path))


def _ranges(script: dict[str, Any]) -> list[tuple[int, int, int]]:
    found = [each for function in tables(script.get("functions")) for each in tables(function.get("ranges"))]
    numbers: list[Any] = [
        (each.get("startOffset"), each.get("endOffset"), each.get("count")) for each in found
    ]
    return [each for each in numbers if all(isinstance(number, int) for number in each)]


def _units(source: bytes) -> int:
    """V8 counts in UTF-16."""
    return len(source.decode(errors="replace").encode("utf-16-le")) // 2


def _outer_functions(tree: Tree, path: str) -> list[Node]:
    """Their first lines run on import too, as in `exports.f = () => 1`. Only a call counts for those."""
    outside = walk(root_in(tree, path), skip=_FUNCTIONS)
    return [child for node in outside for child in node.children if child.type in _FUNCTIONS]


def _hits(tree: Tree, path: str, innermost_first: list[tuple[int, int, int]]) -> dict[int, int]:
    source, functions = tree.read(path), set(_outer_functions(tree, path))
    hits, calls = dict[int, int](), dict[int, int]()
    byte = offset = 0
    for node in walk(root_in(tree, path)):
        if node in functions or (
            node.type.endswith(("_statement", "_declaration")) and node.type not in _NOT_RUN
        ):
            byte, offset = node.start_byte, offset + _units(source[byte : node.start_byte])
            count = next((n for start, end, n in innermost_first if start <= offset < end), 0)
            line, counts = node.start_point.row + 1, calls if node in functions else hits
            counts[line] = max(count, counts.get(line, 0))
    return hits | calls
