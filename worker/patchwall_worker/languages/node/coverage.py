"""Line coverage from V8's own counters."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import root_in
from patchwall_worker.runners.tally import json_object, tables
from patchwall_worker.syntax import walk

_NOT_RUN = ("import_statement", "empty_statement", "function_declaration")


def read_v8(
    report: bytes, tree: Tree, root: str, paths: Sequence[str]
) -> Iterator[tuple[str, dict[int, int]]]:
    for script in tables(json_object(report).get("result")):
        path = unquote(str(script.get("url"))).removeprefix("file://").removeprefix(f"{root}/")
        if path not in paths or path not in tree:
            continue
        found = [
            each for function in tables(script.get("functions")) for each in tables(function.get("ranges"))
        ]
        numbers = [(each.get("startOffset"), each.get("endOffset"), each.get("count")) for each in found]
        ranges = [
            (a, b, n)
            for a, b, n in numbers
            if isinstance(a, int) and isinstance(b, int) and isinstance(n, int)
        ]
        # The offsets of transpiled code say nothing about its source.
        if ranges and abs(ranges[0][1] - _units(tree.read(path))) <= 1:
            yield path, _hits(tree, path, sorted(ranges, key=lambda each: each[1] - each[0]))


def _units(source: bytes) -> int:
    """V8 counts in UTF-16."""
    return len(source.decode(errors="replace").encode("utf-16-le")) // 2


def _hits(tree: Tree, path: str, innermost_first: list[tuple[int, int, int]]) -> dict[int, int]:
    source, hits = tree.read(path), dict[int, int]()
    byte = offset = 0
    for node in walk(root_in(tree, path)):
        if node.type.endswith(("_statement", "_declaration")) and node.type not in _NOT_RUN:
            byte, offset = node.start_byte, offset + _units(source[byte : node.start_byte])
            count = next((n for start, end, n in innermost_first if start <= offset < end), 0)
            line = node.start_point.row + 1
            hits[line] = max(count, hits.get(line, 0))
    return hits
