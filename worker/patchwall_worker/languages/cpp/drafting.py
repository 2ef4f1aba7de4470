"""Makes a program of each test that a model wrote, and adds it to the CMake project."""

import posixpath
import re
from collections.abc import Callable, Sequence
from importlib.resources import files

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Brief, Drafting, Role
from patchwall_worker.languages.common.drafting import needed
from patchwall_worker.languages.conventions import names_tests
from patchwall_worker.languages.cpp import sources
from patchwall_worker.languages.cpp.briefing import Subject
from patchwall_worker.languages.cpp.replies import Candidate, Helper, read_reply

FOLDER = "generated_tests"
_HELPER = "add_generated_test.cmake"
_BUILT_LIKE = re.compile(r"// Built like ([\w./+-]+)\n")
_GTEST_MAIN = (
    "int main(int argc, char** argv) {\n"
    "    testing::InitGoogleTest(&argc, argv);\n    return RUN_ALL_TESTS();\n}"
)
# Headers that models forget, by a name that needs them.
_C_HEADERS = {
    "assert.h": "assert",
    "limits.h": r"\w+_M(AX|IN)",
    "math.h": "fabs|sqrt|pow|isnan|NAN|INFINITY",
    "stdbool.h": "bool|true|false",
    "stdint.h": r"u?int\d+_t",
    "stdio.h": r"\w*printf|puts",
    "stdlib.h": "malloc|free|abs|NULL",
    "string.h": r"str(n?cmp|len|cpy|str)|mem\w+",
}
_CPP_HEADERS = {name: name for name in ("array", "map", "optional", "set", "string", "vector")} | {
    "algorithm": "sort|equal|find",
    "cmath": "abs|fabs",
    "iostream": "cout|cerr",
    "limits": "numeric_limits",
    "sstream": r"\w*stringstream",
    "stdexcept": r"\w+_error|invalid_argument|out_of_range",
}
_COMPARISONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
# What stands in for the macros of a framework that the project does not have.
_STAND_INS = {
    f"{kind}_{name}": definition
    for kind in ("EXPECT", "ASSERT")
    for name, definition in (
        {name: f"(a, b) assert((a) {sign} (b))" for name, sign in _COMPARISONS.items()}
        | {"TRUE": "(a) assert(a)", "FALSE": "(a) assert(!(a))", "STREQ": "(a, b) assert(!strcmp(a, b))"}
        | {"NEAR": "(a, b, by) assert(fabs((a) - (b)) <= (by))"}
        | {"DOUBLE_EQ": "(a, b) assert(fabs((a) - (b)) <= 1e-12 * fabs(b))"}
    ).items()
} | {"REQUIRE": "(a) assert(a)", "CHECK": "(a) assert(a)", "REQUIRE_FALSE": "(a) assert(!(a))"}


def _mentions(text: str, pattern: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", text) is not None


class _Writer:
    """Writes the drafts of one reply."""

    def __init__(self, subject: Subject, code: str) -> None:
        self._subject, self._code = subject, code
        self._framework, self._framework_header = subject.framework
        self._is_c = subject.is_c and not self._framework

    def draft(self, candidate: Candidate, helpers: Sequence[Helper], name: str) -> Draft:
        # Only those that it uses, so that a broken helper harms no other test.
        named = [(helper.name.split("::")[-1], helper.text) for helper in helpers]
        texts = needed(f"{candidate.fixture or ''} {candidate.body}", named)
        helpers = [helper for helper in helpers if helper.text in texts]
        code = "\n\n".join([*texts, self._test(candidate, helpers, name)])
        like = f"// Built like {self._subject.sample or ''}\n"
        return Draft(
            name=candidate.name,
            path=f"{FOLDER}/generated_{name}.{'c' if self._is_c else 'cpp'}",
            source=(like if _BUILT_LIKE.match(like) else "")
            + "\n".join([*self._preamble(code), "", code, ""]),
            dropped=self._objection(candidate, helpers),
        )

    def _objection(self, candidate: Candidate, helpers: Sequence[Helper]) -> str | None:
        defined = self._subject.defined_names
        if copied := [helper.name for helper in helpers if helper.name.split("::")[-1] in defined]:
            return f"it redefines {copied[0]}, the code under test"
        code = "\n".join([*(helper.text for helper in helpers), f"void test() {candidate.body}"])
        root = sources.parse(code.encode())
        if root is None or not candidate.body.endswith("}"):
            return "it does not parse"
        return None if sources.count_checks(root) else "it asserts nothing"

    def _test(self, candidate: Candidate, helpers: Sequence[Helper], name: str) -> str:
        body = candidate.body
        if candidate.returns_status and self._framework:
            body = f"{{\n    [&]() -> int {body[:-1]}    return 0;\n}}();\n}}"
        if self._framework == "gtest":
            has_fixture = any(helper.name == candidate.fixture for helper in helpers)
            opening = f"TEST_F({candidate.fixture}" if has_fixture else "TEST(Generated"
            return f"{opening}, {name}) {body}\n\n{_GTEST_MAIN}"
        if self._framework == "catch":
            return f'TEST_CASE("generated_{name}") {body}'
        kind = "int" if candidate.returns_status else "void"
        return f"static {kind} run_test(void) {body}\n\nint main(void) {{\n    run_test();\n    return 0;\n}}"

    def _preamble(self, code: str) -> list[str]:
        native = {"gtest": ("EXPECT", "ASSERT"), "catch": ("REQUIRE", "CHECK")}.get(self._framework, ())
        foreign = (name for name in _STAND_INS if not name.startswith(native) and _mentions(code, name))
        macros = [f"#define {name}{_STAND_INS[name]}" for name in foreign if f"#define {name}(" not in code]
        text = " ".join([code, *macros])
        known = _C_HEADERS if self._is_c else _C_HEADERS | _CPP_HEADERS
        standard = {header for header, names in known.items() if _mentions(text, names)}
        standard_form = r"(sys/)?\w+\.h" if self._is_c else r"\w+(\.h)?"
        own = list(self._subject.includes)
        for bracket, name in sources.INCLUDE.findall(self._code):
            is_standard = bracket == "<" and re.fullmatch(standard_form, name)
            headers = self._subject.headers_named(name)
            if headers and (not is_standard or headers[0].endswith(name)):
                own.append(headers[0])
            elif is_standard and not names_tests(name) and name not in ("cassert", "unity.h", "check.h"):
                standard.add(name)
        lines = [f"#include <{name}>" for name in sorted(standard - {"assert.h"})]
        if self._framework:
            beside = self._framework_header in self._subject.base
            lines.append(f'#include "{"../" * beside}{self._framework_header}"')
        lines += self._own_includes(own)
        if "assert.h" in standard:
            lines += ["#undef NDEBUG", "#include <assert.h>"]
        return [*lines, *macros, *self._usings(code)]

    def _own_includes(self, paths: Sequence[str]) -> list[str]:
        lines = [f'#include "../{path}"' for path in dict.fromkeys(paths)]
        compiled = (path for path in paths if not sources.is_header(path))
        if any(re.search(r"\bmain\s*\(", self._subject.patched.text(path)) for path in compiled):
            lines = ["#define main program_main", *lines, "#undef main"]
        wraps = any("__cplusplus" in self._subject.patched.text(path) for path in paths)
        return ['extern "C" {', *lines, "}"] if self._subject.is_c and not (self._is_c or wraps) else lines

    def _usings(self, code: str) -> list[str]:
        bare = not self._is_c and re.search(r"(?<![\w:])(string\b|vector<|cout\b)", code)
        namespaces = [*self._subject.namespaces, *(["std"] if bare else [])]
        return [f"using namespace {name};" for name in namespaces if f"namespace {name};" not in code]


class CppDrafting(Drafting):
    def __init__(self, base: Tree, role: Callable[[str], Role]) -> None:
        self._base, self._role = base, role

    def brief(self, patched: Tree) -> Brief:
        return Subject(self._base, patched, self._role).brief()

    def split(self, code: str, patched: Tree, tag: str) -> list[Draft]:
        candidates, helpers = read_reply(code)
        writer = _Writer(Subject(self._base, patched, self._role), code)
        tag = re.sub(r"\W", "_", tag, flags=re.ASCII)
        if not candidates:
            path = f"{FOLDER}/generated_{tag}.cpp"
            return [Draft(name="reply", path=path, source=code, dropped="it holds no test that parses")]
        drafts = []
        for number, candidate in enumerate(candidates, 1):
            title = candidate.name.removeprefix("test_").removeprefix("DISABLED_")
            words = re.findall(r"[A-Za-z0-9]+", title)
            # With the number inside, no id is the start of another.
            name = f"{'_'.join(words)[:40] or 'test'}_{number}_{tag}"
            drafts.append(writer.draft(candidate, helpers, name))
        return drafts

    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        written: dict[str, bytes] = {}
        for draft in drafts:
            like = match[1] if (match := _BUILT_LIKE.match(draft.source)) else ""
            script = _nearest_script(tree, like)
            text = written.get(script) or (tree.read(script) if script in tree else b"")
            helper = posixpath.relpath(f"/{FOLDER}/{_HELPER}", posixpath.dirname(f"/{script}"))
            lines = [] if _HELPER.encode() in text else ["", f"include({helper})"]
            lines.append(f"add_generated_test({f'{posixpath.basename(draft.path)} {like}'.strip()})")
            end = b"\r\n" if b"\r\n" in text else b"\n"
            written[script] = text + end * (not text.endswith(b"\n")) + end.join(map(str.encode, lines)) + end
            written[draft.path] = draft.source.encode()
            written[f"{FOLDER}/{_HELPER}"] = files(__package__).joinpath(_HELPER).read_bytes()
        return tree.with_files(written)

    def test_id(self, draft: Draft) -> str:
        cases = [function.name for function in sources.functions(draft.source.encode()) if function.macro]
        return cases[-1] if cases else posixpath.splitext(posixpath.basename(draft.path))[0]


def _nearest_script(tree: Tree, path: str) -> str:
    """Packages that a folder's script finds can be linked only from there."""
    while path := posixpath.dirname(path):
        if f"{path}/CMakeLists.txt" in tree:
            return f"{path}/CMakeLists.txt"
    return "CMakeLists.txt"
