"""One Rust file's code with another version's tests and doctests."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import root_of
from patchwall_worker.languages.rust.items import (
    MOST_DEPTH,
    Item,
    examples,
    is_inner_doc,
    is_test_module,
    items,
)

Edit = tuple[slice, bytes]


def mix_source(path: str, source: Tree, tests: Tree) -> bytes | None:
    holders = [tree for tree in (source, tests) if path in tree]
    if all(is_test_module(tree, path) for tree in holders):
        return tests.read(path) if path in tests else None
    if path not in source:
        return None
    ours, theirs = source.read(path), tests.read(path) if path in tests else b""
    edits = _Mixer(ours, theirs).edits(root_of(path, ours), root_of(path, theirs), 0)
    for span, text in sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop))[::-1]:
        ours = ours[: span.start] + text + ours[span.stop :]
    return ours


def _by_key(container: Node | None) -> dict[tuple[str, bool, int], Item]:
    seen: Counter[tuple[str, bool]] = Counter()
    keyed = {}
    for item in items(container) if container else ():
        seen[kind := (item.key, item.is_for_tests)] += 1
        keyed[*kind, seen[kind]] = item
    return keyed


def _inner_docs(container: Node | None) -> list[Node]:
    return [node for node in (container.named_children if container else ()) if is_inner_doc(node)]


def _examples(docs: Sequence[Node]) -> list[list[str]]:
    return [example.split() for example in examples(docs)]


class _Mixer:
    def __init__(self, ours: bytes, theirs: bytes) -> None:
        self._ours, self._theirs = ours, theirs

    def edits(self, container: Node, other: Node | None, depth: int) -> Iterator[Edit]:
        braces = container.type == "declaration_list"
        start, end = (container.start_byte + 1, container.end_byte - 1) if braces else (0, len(self._ours))
        yield from self._docs(_inner_docs(container), _inner_docs(other), start)
        ours, theirs = _by_key(container), _by_key(other)
        for key, item in ours.items():
            twin = theirs.get(key)
            if item.is_for_tests:
                yield item.span, self._theirs[twin.span] if twin else b""
                continue
            yield from self._docs(item.docs, twin.docs if twin else [], item.node.start_byte)
            if item.body and depth < MOST_DEPTH:
                yield from self.edits(item.body, twin.body if twin else None, depth + 1)
        for key, item in theirs.items():
            if item.is_for_tests and key not in ours:
                yield slice(end, end), b"\n" + self._theirs[item.span] + b"\n"

    def _docs(self, ours: Sequence[Node], theirs: Sequence[Node], place: int) -> Iterator[Edit]:
        """Prose follows the source, unless the examples in it differ."""
        if _examples(ours) != _examples(theirs):
            place = ours[0].start_byte if ours else place
            yield slice(place, place), b"".join((node.text or b"").rstrip() + b"\n" for node in theirs)
            yield from ((slice(node.start_byte, node.end_byte), b"") for node in ours)
