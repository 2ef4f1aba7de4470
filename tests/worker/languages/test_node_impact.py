"""Which files of tests an edit of a JavaScript or TypeScript module reaches."""

import pytest

from patchwall_core.maps import TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.impact import affected_tests
from patchwall_worker.runners.javascript_footprints import function_key

MODULE = """\
import { log } from "./log";
import { setUp } from "./effects";
export type Size = number;
const LIMIT = 3;
const TABLE = [1, 2];
export const doubled = TABLE.map((n) => n * 2);
export function half(n: Size, by = 2) {
  return `${n / by} left`;
}
export const capped = (n: number) => Math.min(n, LIMIT);
export function store() {
  const put = () => setUp(1);
  const rare = () => log(2);
  return { put, rare };
}
export class Box {
  side = 1;
  area() { return this.side ** 2; }
}
export function unused() { return 5; }
"""
BASE = {
    **dict.fromkeys(("idle", "half", "capped", "store", "put", "box"), ""),
    "src/m.ts": MODULE,
    "src/log.ts": "export const log = (n) => n;\n",
    "src/pure.ts": 'import { log } from "./log";\nexport default function pure() { return log(1); }\n',
    "src/effects.ts": "globalThis.ready = true;\nexport const setUp = (n) => n;\n",
    "src/loud.ts": 'import "./noise";\nexport const loud = () => 1;\n',
    "src/noise.ts": "globalThis.noise = true;\n",
}
CALLS = {
    "idle": "",
    "half": "half",
    "capped": "capped",
    "store": "store",
    "put": "store _put2",
    "box": "area",
}
SEEN = TestMap.of(
    dict.fromkeys([*CALLS, "far"], 1),
    {"far": []}
    | {
        file: ["load src/m.ts", *(function_key("src/m.ts", name) for name in names.split())]
        for file, names in CALLS.items()
    },
)
ALL = " ".join(CALLS)


def reached(path, old, new, base=BASE):
    assert old in base[path]
    patched = Tree.of(base | {path: base[path].replace(old, new)})
    return " ".join(SEEN.named(affected_tests(path, Tree.of(base), patched, SEEN, is_test=False)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("n / by", "n * by", "half"),
        ("} left", "} right", "half"),
        ("by = 2", "by = 3", "half"),
        ("by = 2", "by", ALL),
        ("return `", "return\n`", "half"),
        ("export function half", "export async function half", ALL),
        ("LIMIT = 3", "LIMIT = 4", "capped"),
        ("[1, 2]", "[1, 3]", ALL),
        ("n * 2", "n * 3", ALL),
        ("setUp(1)", "setUp(2)", "put"),
        ("log(2)", "log(3)", "store put"),
        ("{ put, rare }", "{ put }", "store put"),
        ("** 2", "** 3", "box"),
        ("side = 1", "side = 2", ALL),
        ("return 5", "return 6", ALL),
        ("Size = number", "Size = number | 0; // Any.", "idle"),
        ("export type Size", "type Size", ALL),
        ("const LIMIT", "const Math = null;\nconst LIMIT", "capped"),
        ("const LIMIT", "export const more = 1;\nconst LIMIT", ALL),
        ("Math.min(n, LIMIT);", 'pure(n);\nimport pure from "./pure";', "capped"),
        ("Math.min(n, LIMIT);", 'loud(n);\nimport { loud } from "./loud";', ALL),
        ("Math.min(n, LIMIT);", 'pad(n);\nimport pad from "left-pad";', ALL),
        ("setUp(1)", "1", ALL),
        ("n / by", 'vi.mock("./log")', ALL),
        ("n / by", "n /", ALL),
        ("n / by", "(" * 300 + "n" + ")" * 300, ALL),
        ("  area()", "  @cached area()", ALL),
    ],
)
def test_an_edit_reaches_the_callers_of_what_it_changes_and_in_doubt_all_that_load_it(old, new, expected):
    assert reached("src/m.ts", old, new) == expected


def test_two_functions_of_one_name_count_as_one_unless_a_compiler_may_treat_them_differently():
    twins = {"area() { return 7; }": "box", "area = () => { return 7; }": ALL, "#area() { return 7; }": ALL}
    for twin, expected in twins.items():
        base = BASE | {"src/m.ts": f"{MODULE}export class Disc {{ {twin} }}\n"}
        assert reached("src/m.ts", "return 7", "return 8", base) == expected


def test_a_module_that_is_not_yet_on_the_map_reaches_those_that_load_its_importers():
    assert reached("src/log.ts", "export const", "globalThis.loud = 1;\nexport const") == ALL


def test_a_function_whose_text_is_used_reaches_more_than_its_callers():
    base = BASE | {"src/m.ts": MODULE + "export const page = () => `<script>${half}</script>`;\n"}
    assert reached("src/m.ts", "n / by", "n * by", base) == ALL
    seen = TestMap.of(
        {"a.test.ts": 1, "b.test.ts": 1},
        {f: ["load src/m.ts", f"load {f}"] for f in ("a.test.ts", "b.test.ts")},
    )
    old = Tree.of(BASE | {"a.test.ts": "", "b.test.ts": 'import text from "./src/m.ts?raw";'})
    new = old.with_files({"src/m.ts": f"{MODULE}// Words.\n".encode()})
    assert seen.named(affected_tests("src/m.ts", old, new, seen, is_test=False)) == ["b.test.ts"]


def test_a_component_in_another_language_reaches_all_that_load_it():
    seen = TestMap.of({"one": 1, "two": 1}, {"one": ["read A.vue"], "two": []})
    old, new = (Tree.of({"A.vue": text}) for text in ("<p/>", "<b/>"))
    assert seen.named(affected_tests("A.vue", old, new, seen, is_test=False)) == ["one"]
