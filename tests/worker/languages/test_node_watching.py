"""What is written into JavaScript's functions, and what is read back from their log."""

import json

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.values import source
from patchwall_worker.languages.node.watching import read_value


def watched(text, **names):
    return Probes(Tree.of({"a.ts": text}), ("a.ts",), **names).tree.text("a.ts")


@pytest.mark.parametrize(
    ("parameters", "given"),
    [
        ("a: number, b = 2, ...$rest: string[]", "a, b, ...$rest"),
        ("{ first: a, inner: { b = 1 }, ...others }", "{first: a, inner: {b}, ...others}"),
        ("{ first: [a] }, [b], { [key]: c }", "undefined, undefined, undefined"),
        ("this: Window, a?: string", "a"),
    ],
)
def test_an_argument_is_recorded_whole_or_not_at_all(parameters, given):
    assert f"(1, [{given}], 0, 0)" in watched(f"function f({parameters}) {{ g(); }}", recorded=["f"])


def test_a_function_that_declares_its_parameter_again_is_not_wrapped():
    text = "function f(n) { var n = n || 1; return n; }\nfunction g(n) { var m = n; return m; }"
    first, second, *_ = watched(text, witnessed=["f", "g"]).split("\n")
    assert ("() =>" in first, "() =>" in second) == (False, True)


def test_a_record_becomes_source_again_and_a_forged_one_is_refused():
    recorded = ["{}", [["a", ["new Map", [["k", ["[]", [1, None]]]]]], ["b", ["new Date", '")+f("']]]]
    assert source(read_value(recorded)) == r'{"a": new Map([["k", [1, null]]]), "b": new Date("\")+f(\"")}'
    for forged in (["eval", ["1"]], json.loads('["new Set",[' * 50 + "1" + "]]" * 50)):
        with pytest.raises(ValueError, match="no recorded value"):
            read_value(forged)
