"""The statements of Gradle's scripts, properties and catalogs, and which of them follow the tests."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

SCRIPTS = (".gradle", ".gradle.kts")
_DEEPEST = 40
_TOKEN = re.compile(
    r"(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)"
    r"|\"(?:\\.|\$\{[^{}\n]{0,200}\}|[^\"\n])*+\"?|'(?:\\.|[^'\n])*+'?|\w+|[ \t]+|.",
    re.S,
)
_GOES_ON = re.compile(r"\s{0,200}(\??\.|\{|(else|catch|finally)\b)")
_PARAMETERS = re.compile(r"[\w \t,:.]{1,200}->")
_TESTS = r"(?<![a-zA-Z])test|Test|TEST|(?i:junit|jacoco)"
_CONTROLS = re.compile(
    r"\b(set)?([eE]nabled|[oO]nlyIf|[iI]gnoreFailures|[aA]ctions)\b|taskGraph|startParameter|jvmargs"
    r"|(?<![\w.'\":-])test *[.{]"
)
_ASSIGNED = re.compile(
    r"(?:(?:def|va[lr]|final|String|boolean) +|(?:project\.)?ext\.)*([\w.-]+) *(?:[=:]|by )"
)
_LISTS = re.compile(r"(\w+\.)?(dependencies|plugins|repositories|buildscript|pluginManagement)\W*")
_RESOLVES = re.compile(
    r"(?i)dependenc|plugin|repositor|configurations|catalog|toolchain|compatibility|release|jvm|\wversion"
    r"|^include|^apply|\buse\w*(junit|test)"
)

Side = Literal["source", "tests", "either"]
"""Whose version of a statement a mixed file has. `either` is the source's, or else the tests'."""


@dataclass(frozen=True)
class Statement:
    """Its text is `head`, `body` and `tail`. Only a statement with one block has the last two."""

    head: str
    code: str
    """The head without comments and layout."""
    body: tuple["Statement", ...] = ()
    tail: str = ""

    @property
    def text(self) -> str:
        return self.head + "".join(each.text for each in self.body) + self.tail

    @property
    def assigned(self) -> str:
        found = _ASSIGNED.match(self.code)
        return found[1] if found and not self.tail else ""

    @property
    def key(self) -> str:
        """The same for a statement whose value or version has changed."""
        return self.assigned or re.sub(r":[\d$][^'\":]*(?=['\"])", "", self.code)


def parse(path: str, text: str) -> tuple[Statement, ...]:
    if path.endswith(SCRIPTS):
        return tuple(_statements(text, 0))
    lines = re.findall(r"(?:\\\r?\n|.)+\n?|\n", text)
    return tuple(Statement(line, "" if line.lstrip()[:1] in "#!" else line.strip()) for line in lines)


def _code(text: str) -> str:
    return " ".join("".join(token[0] for token in _TOKEN.finditer(text) if not token["comment"]).split())


def _statements(text: str, level: int) -> Iterator[Statement]:
    start, depth, last, braces = 0, 0, "", list[int]()
    for token in _TOKEN.finditer(text):
        mark = token[0]
        depth = max(0, depth - (mark in (")", "]", "}")))
        if depth == 0 and mark in ("{", "}"):
            braces.append(token.start() - start)
        depth += mark in ("(", "[", "{")
        is_open = last in (",", "=", "+", "&", "|", ".") or (last and _GOES_ON.match(text, token.end()))
        if depth == 0 and (mark == ";" or (mark == "\n" and not is_open)):
            yield _statement(text[start : token.end()], braces, level)
            start, last, braces = token.end(), "", []
        elif mark.strip() and not token["comment"]:
            last = mark
    if text[start:]:
        yield _statement(text[start:], braces, level)


def _statement(text: str, braces: list[int], level: int) -> Statement:
    if len(braces) != 2 or level > _DEEPEST or _code(text[braces[1] :]).strip("; ") != "}":
        return Statement(text, _code(text))
    parameters = _PARAMETERS.match(text, braces[0] + 1)
    start, end = parameters.end() if parameters else braces[0] + 1, braces[1]
    body = tuple(_statements(text[start:end], level + 1))
    return Statement(text[:start], _code(text[:start]), body, text[end:])


def _walk(statements: Iterable[Statement], *around: Statement) -> Iterator[tuple[Statement, ...]]:
    """Each statement, followed by the blocks around it."""
    for each in statements:
        yield each, *around
        yield from _walk(each.body, each, *around)


def _names(statements: Iterable[Statement]) -> set[str]:
    return {
        name for each in statements for form in (r"\w+", r"[\w.-]+") for name in re.findall(form, each.code)
    }


def needs(files: dict[str, tuple[Statement, ...]]) -> dict[str, str]:
    """By file, what decides the downloads. The project's own version is left out."""
    chains = [(path, chain) for path, statements in files.items() for chain in _walk(statements)]
    direct = {chain[0] for _, chain in chains if any(_RESOLVES.search(each.code) for each in chain)}
    names, found = _names(direct) - {"version"}, {path: list[str]() for path in files}
    for path, (each, *around) in chains:
        if each.code and (each in direct or names & {each.assigned, *(block.assigned for block in around)}):
            found[path].append(each.code)
    return {path: "\n".join(lines) for path, lines in found.items()}


def steering_names(statements: Iterable[Statement]) -> set[str]:
    """The words of all that steers tests. A variable or property of such a name steers them too."""
    chains = _walk(statements)
    return _names(
        chain[0]
        for chain in chains
        if any(_side(each, set()) == "tests" for each in chain)
        and not any(_LISTS.fullmatch(each.code) for each in chain)
    )


def _side(each: Statement, names: set[str], is_listed: bool = False) -> Side:
    if _CONTROLS.search(each.code):
        return "tests"
    if re.match(r"include\b(?!.*\*)", each.code):  # A subproject, whatever it is called.
        return "source"
    names_tests = re.search(_TESTS, each.code)
    if (is_listed or "version" in each.assigned.lower()) and not each.code.startswith("tasks"):
        return "either" if names_tests or not is_listed else "source"
    return "tests" if names_tests or each.assigned in names else "source"


def mixed(
    source: tuple[Statement, ...], tests: tuple[Statement, ...], names: set[str], is_listed: bool = False
) -> str:
    text, known = "", {each.key for each in source}
    for ours, theirs in _aligned(source, tests):
        either = ours or theirs
        assert either
        side = _side(either, names, is_listed)
        if side == "tests":
            part = theirs.text if theirs else ""
        elif side == "either":
            part = either.text if ours or either.key not in known else ""
        elif either.tail:
            inside = is_listed or bool(_LISTS.fullmatch(either.code))
            body = mixed(ours.body if ours else (), theirs.body if theirs else (), names, inside)
            was_empty = ours and not any(each.code for each in ours.body)
            is_hollow = not (_code(body) or (ours and theirs) or was_empty)
            part = "" if is_hollow else either.head + body + either.tail
        else:
            part = ours.text if ours else ""
        is_joined = text.strip() and part.strip() and not re.search(r"[\n;][ \t]*\Z", text[-200:])
        text += "\n" * bool(is_joined and not part.startswith("\n")) + part
    return text


def _aligned(
    source: tuple[Statement, ...], tests: tuple[Statement, ...]
) -> Iterator[tuple[Statement | None, Statement | None]]:
    # Blank lines and comments must not decide which statements are paired.
    ours, theirs = ([e.key or (side, at) for at, e in enumerate(s)] for side, s in enumerate((source, tests)))
    for change, start, end, low, high in SequenceMatcher(None, ours, theirs).get_opcodes():
        if change == "equal":
            yield from zip(source[start:end], tests[low:high], strict=True)
        else:
            yield from ((each, None) for each in source[start:end])
            yield from ((None, each) for each in tests[low:high])


def mixed_catalog(source: str, tests: str) -> str:
    """The source's entries and those that only the tests' side has, which its scripts may name."""
    pieces = (re.split(r"(?m)^\[(\w+)\].*\n?", text) for text in (source, tests))
    ours, theirs = (dict(zip(each[1::2], each[2::2], strict=True)) for each in pieces)
    for table, text in theirs.items():
        known = {each.assigned for each in _statements(_uncommented(ours.get(table, "")), 0)} | {""}
        added = "".join(f"{e.code}\n" for e in _statements(_uncommented(text), 0) if e.assigned not in known)
        if added and table in ours:
            header = re.compile(rf"(?m)^\[{table}\].*\n?").split(source, 1)
            source = f"[{table}]\n{added}".join(header)
        elif added:
            source += f"\n[{table}]\n{added}"
    return source


def _uncommented(toml: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", toml)
