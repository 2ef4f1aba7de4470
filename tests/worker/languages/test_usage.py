"""Guesses at an argument, from its declared type or from what its function does with it."""

import ast
import json
import random
import re

import pytest

from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.calling import NodeCalling
from patchwall_worker.languages.patterns import Pattern
from patchwall_worker.languages.python.calling import PythonCalling
from patchwall_worker.languages.samples import Source
from patchwall_worker.languages.uses import Uses


def shape(value):
    if isinstance(value, list | tuple):
        return [shape(value[0])] if isinstance(value, list) else tuple(map(shape, value))
    if isinstance(value, dict):
        return {key: shape(each) for key, each in value.items()}
    return type(value).__name__


def calling(base, patched=None):
    """Of the first file, all of which is edited."""
    path, trees = next(iter(base)), (Tree.of(base), Tree.of(patched or base))
    kind = PythonCalling if path.endswith(".py") else NodeCalling
    found = kind(*trees, [Edit(path, tuple(range(1, 50)), (), range(1, 50))], ())
    found.is_thorough = True
    return found


def arguments(base, patched=None):
    [callee] = (each for each in calling(base, patched).callees(None) if each.names == ("f",))
    return [call.arguments for call in callee.calls]


def uses_of_x(path, source):
    uses = {"x": Uses()}
    calling({path: source}).files[path][0]["f",].read_uses(uses)
    return uses["x"]


@pytest.mark.parametrize(
    ("python", "javascript", "expected"),
    [
        ("x.lower() if x else 0", "x ? x.trim() : 0", ["str"]),
        ("x > 3", "2 * x", ["int"]),
        ("1 if x else 2", "if (!x) return;", ["bool"]),
        ("x and g(x)", "if (x) g(x);", []),
        ("2 * x.size", "2 * x.length", []),
        ("[g(each) for each in x]", "for (const each of x) g(each);", []),
        ("x(1)", "ys.map(x)", ["Source"]),
        ("x(1, 2)", "x(1, 2)", []),
        (
            "x['a'].strip(), x.get('b')",
            "x.a.trim() + x.b",
            [{"a": "str", "b": "int"}, {"a": "str", "b": "str"}],
        ),
        ("[r['n'] > 0 for r in x]", "for (const r of x) g(r.n - 1);", [[{"n": "int"}]]),
        ("[c / 2 for row in x for c in row]", "x.map((row) => row.map((c) => c / 2))", [[["int"]]]),
        ("[a.lower() * (b - 1) for a, b in x]", "x.map(([a, b]) => a.trim() + (b - 1))", [[("str", "int")]]),
        ("half(x['a']['b'])", "const { a } = x; half(a.b);", [{"a": {"b": "int"}}]),
        ("[n > 1 for n in [r['n'] for r in x]]", "x.map((r) => r.n).map((n) => n > 1)", [[{"n": "int"}]]),
        (
            "[r['n'] / 2 for r in x if r['n'] is not None]",
            "x.map((r) => r.n != null && r.n / 2)",
            [[{"n": "NoneType"}]],
        ),
        ("table[x] = 1", "table.set(x, 1)", ["int", "str"]),
        ("sum(x.values())", "Object.values(x).map(half)", [{"a b": "int", "c d": "int"}]),
    ],
)
def test_both_languages_read_the_same_uses(python, javascript, expected):
    sources = {
        "a.py": f"def f(x):\n    {python}\ndef half(n):\n    return n / 2\n",
        "a.js": f"function f(x) {{ {javascript} }}\nconst half = (n) => n / 2;\n",
    }
    for path, source in sources.items():
        assert list(map(shape, uses_of_x(path, source).likely([Source("callback")]))) == expected, path


@pytest.mark.parametrize(("inner", "is_tree"), [("f", True), ("g", False)])
def test_only_code_that_walks_through_any_depth_takes_any_data(inner, is_tree):
    python = f"def f(x):\n    return [{inner}(e) for e in x] if isinstance(x, list) else x\n"
    script = f"function f(x) {{ return Array.isArray(x) ? x.map((e) => {inner}(e)) : x; }}"
    assert [uses_of_x("a.py", python).is_tree, uses_of_x("a.js", script).is_tree] == [is_tree] * 2


def test_the_new_version_may_show_a_type_that_the_old_one_leaves_open():
    old, new = (
        f"def f(x):\n    return [{each} for word in x]\n" for each in ("word[::-1][0]", "word.strip()[-1]")
    )
    given = map(ast.literal_eval, arguments({"a.py": old}, {"a.py": new}))
    assert {type(word) for words in given for word in words} == {str}


def test_types_are_followed_through_unions_bases_and_imports_in_typescript():
    types = """\
export enum Level { Low = 4, High }
interface Named { unit: "g" | "kg" | "ml" | "l" | "cup" | "pinch" }
export interface Item<T> extends Named { level: Level }
"""
    source = 'import type { Item } from "./types.js";\nfunction f(x: (Item<number> & { n: boolean })[]) {}\n'
    written = " ".join(arguments({"src/a.ts": source, "src/types.ts": types}))
    assert set(re.findall(r'"unit": "(\w*)"', written)) == {"g", "kg", "ml", "l", "cup", "pinch"}
    assert set(re.findall(r'"level": (\w+)', written)) == {"4", "5"}
    assert written.count('"unit"') == written.count('"level"') == written.count('"n"')


def test_types_are_followed_through_aliases_and_imports_in_python():
    types = 'Mode = Literal["r", "w", "a"]\n@dataclass\nclass Order:\n    mode: Mode\n    count: int = 1\n'
    source = "from shop.types import Mode, Order\ndef f(x: Order | str | bytes | bool | float | None): ...\n"
    written = arguments({"src/shop/a.py": source, "src/shop/types.py": types})
    assert set(re.findall(r"mode='(\w*)'", " ".join(written))) == {"r", "w", "a"}
    assert {"None", "Order(mode='r')"} <= set(written)


def test_a_maps_keys_come_and_go_and_a_records_stay():
    source = "def f(x: dict[str, int], y):\n    return x, y['name'].lower()\n"
    given = [ast.literal_eval(each) for each in arguments({"a.py": source})]
    assert len({key for x, _ in given for key in x}) > 10
    assert {tuple(y) for _, y in given} == {("name",)}


@pytest.mark.parametrize("pattern", [r"(\d{1,2})h( \d+m)?", r"(?<key>[a-c]\w*)=(on|off)", r"^#{1,6} +.+$"])
def test_a_pattern_gives_texts_that_match_it(pattern):
    chance = random.Random(0)
    texts = {Pattern(pattern).match(chance) for _ in range(20)}
    assert len(texts) > 10
    assert all(re.fullmatch(pattern.replace("?<", "?P<"), text) for text in texts)


@pytest.mark.parametrize(
    "pattern", ["(((){9999}){9999}){9999}", "(a{9999}){9999}", "(", "(" * 140 + ")" * 140]
)
def test_a_hostile_pattern_gives_little(pattern):
    assert len(Pattern(pattern).match(random.Random(0))) <= 200


@pytest.mark.parametrize(
    ("declared", "is_invalid"),
    [
        (
            '{ kind: "n"; value: number } | { kind: "s"; value: string }',
            lambda x: (x["kind"] == "s") != isinstance(x["value"], str),
        ),
        ("number[] | string[]", lambda x: len({isinstance(each, str) for each in x}) > 1),
        ("Box<string>", lambda x: not isinstance(x["value"], str)),
    ],
)
def test_no_input_leaves_its_declared_type(declared, is_invalid):
    source = f"interface Box<T> {{ value: T }}\nexport function f(x: {declared}) {{}}\n"
    given = arguments({"a.ts": source})
    assert not any(map(is_invalid, map(json.loads, given)))
    assert bool(given) == ("Box" not in declared)


def test_types_that_name_each_other_many_times_give_few_samples():
    lines = [f"T1 = Union[{', '.join(['T0'] * 200)}]"]
    chain = [f"L{n + 1} = list[L{n}]" for n in range(600)]
    source = "\n".join(
        [f"T0 = Literal{list(range(200))}", *lines, *chain, "def f(x: T1, y: L600 = None): ..."]
    )
    assert 0 < len(calling({"a.py": source}).files["a.py"][0]["f",].parameters[0].samples) <= 100
