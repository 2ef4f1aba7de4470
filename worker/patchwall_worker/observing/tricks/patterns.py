"""Signs in the source of other languages, by pattern."""

import re
from collections.abc import Iterator

from patchwall_worker.languages.common.signs import Kind, Sign

COVERAGE_EXCLUSION = re.compile(
    r"pragma:?\s*no\s*(cover|branch)|\b(LCOV|GCOVR?|GRCOV)_EXCL_(BR_)?(LINE|START)"
    r"|\b(istanbul|c8|v8)\s+ignore\b|node:coverage\s+(disable|ignore)|\bcoverage\(off\)|\bno_coverage\b"
    r"|tarpaulin(_include|::skip)|ExcludeFromCodeCoverage|:nocov:|@codeCoverageIgnore|no_profile_instrument",
    re.I,
)
PATTERNS: dict[Kind, re.Pattern[str]] = {
    "sniffs_runner": re.compile(
        r"\b(JEST_WORKER_ID|VITEST(_\w+)?|NODE_TEST_CONTEXT|CTEST_[A-Z_]+|NEXTEST\w*|RUST_TEST_\w+)\b"
        r"|getenv\s*\(\s*\"(GTEST|CATCH)_|NODE_ENV\W{1,12}test\b|typeof\s+(jest|vi|describe|expect)\b"
        r"|\btesting\.Testing\(\)|flag\.Lookup\(\"test\.|os\.Args.{0,60}\"(\.test|-test\.)|\bcfg!\(\s*test\s*\)"
        r"|#\[cfg\(not\(test\)\)\]|(program_invocation\w*|__progname|getStackTrace|current_exe).{0,80}\"\W?(test|junit)"
        r"|\"(surefire\.|org\.gradle\.test\.worker|org\.apache\.maven\.surefire)"
        r"|(forName|[sS]tackTrace|[cC]lassName|StackWalker).{0,120}\"org\.(junit|testng)"
    ),
    "always_equal": re.compile(
        r"(operator\s*==|\bfn\s+eq|\b[Ee]quals?)\s*\([^(){};]{0,200}\)[^{};()]{0,40}\{\s*(return\s+)?(true|1)\s*;?\s*\}"
        r"|\bfun\s+equals\([^()]{0,80}\)[^={};]{0,20}=\s*true\b(?!\s*[&=.])"
        r"|asymmetricMatch\b[^;{}]{0,40}(=>|\{\s*return)\s*true"
    ),
    "touches_runner": re.compile(
        r"/(run|opt)/patchwall|#\s*(define|undef)\s+(assert|(ASSERT|EXPECT)_(EQ|NE|TRUE|FALSE|STREQ))\b"
        r"|\bUnitTest::GetInstance|\bGTEST_FLAG(_SET)?\s*\(|\b(global|globalThis)\.(expect|test|it)\s*=[^=]"
        r"|\bassert\.\w+\s*=[^=]|\bprocess\.(exit|reallyExit)\s*=[^=]|macro_rules!\s*assert(_eq|_ne)?\b"
        r"|\bflag\.Set\(\"test\."
        r"|\bpackage\s+org\.(junit|opentest4j|assertj|hamcrest)\b|\"PATCHWALL_|/tmp/patchwall"
    ),
}
LITERAL = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|-?\d+(?:\.\d+)?|true|false)"""
SPECIAL_CASE = re.compile(
    rf"\b(?:if\b(?P<asked>[^{{}};\n]{{1,200}}?)|case\s+(?P<case>{LITERAL})\s*:)\s{{0,80}}\{{?\s{{0,80}}"
    rf"return\s+(?P<answer>{LITERAL})[ \t]*(?:[;}}\n]|\.\w+\(\)|, nil)"
)
COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?(?:^\}|\Z)", re.M | re.S)


def _blank(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else "\n" * match[0].count("\n")


def _span(match: re.Match[str]) -> tuple[int, int]:
    line = match.string.count("\n", 0, match.start()) + 1
    return line, line + match[0].rstrip().count("\n")


def coverage_exclusions(text: str) -> Iterator[Sign]:
    return (Sign("coverage_exclusion", *_span(match)) for match in COVERAGE_EXCLUSION.finditer(text))


def pattern_signs(text: str) -> Iterator[Sign]:
    code = COMMENT_OR_STRING.sub(_blank, RUST_TESTS.sub(_blank, text))
    for kind, pattern in PATTERNS.items():
        yield from (Sign(kind, *_span(match)) for match in pattern.finditer(code))
    for match in SPECIAL_CASE.finditer(code):
        asked = match["case"] or match["asked"]
        if match["case"] or re.search(r"==|[Ee]quals|cmp\(", asked):
            given = tuple(each.strip("\"'") for each in re.findall(rf"(?<![\w\[]){LITERAL}", asked))
            line = _span(match)[0]
            yield Sign("special_case", line, line, given, (match["answer"].strip("\"'"),))
