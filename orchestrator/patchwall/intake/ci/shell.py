"""Splits shell scripts into simple commands. Nothing is run, so what a command would print is unknown."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from patchwall.intake.ci.jobs import MOST_CHARACTERS, SECRET, UNKNOWN, Variables, like
from patchwall_core.yaml_files import Scalar
from patchwall_worker.sandbox.protocol import WORK

_OUTPUT = r"\$\((?:[^()]|\([^()]*+\))*+\)|`[^`]*+`"
_VALUE = rf"{_OUTPUT}|\$\{{[^}}]{{0,200}}+\}}|\$(?:\w+|[@*#?])"
_PIECE = rf"""'[^']*+'|"(?:{_OUTPUT}|[^"\\]|\\.)*+"|{_VALUE}|\\.|[^\s'"\\;&|()<>$`]+|\$"""
_TOKEN = re.compile(
    r"\\\n|#[^\n]*|(?P<document><<-?\s*['\"]?(?P<end>\w+).*?(?:\n[ \t]*+(?P=end)\b|\Z))"
    rf"|(?P<redirection>[\d&]?[<>]+&?)|(?P<operator>&&|\|\||[;&|()\n])|(?P<word>(?:{_PIECE})++)",
    re.S,
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_OPENS, _CLOSES = ("if", "for", "while", "until", "case", "{"), ("fi", "done", "esac", "}")
_WORKSPACE = {"GITHUB_WORKSPACE": WORK, "CI_PROJECT_DIR": WORK, "GITHUB_ENV": "GITHUB_ENV"}


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    source: Scalar
    """Its text, which knows its place."""
    variables: Variables = field(default_factory=dict)
    folder: str = ""
    is_sure: bool = True
    """It runs under no condition, in no pipe, and its output is not redirected."""
    may_fail: bool = False
    needs_secret: bool = False
    stays_running: bool = False
    input_file: str = ""
    parts: tuple["Command", ...] = ()
    """What it runs in its turn."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""

    @property
    def line(self) -> str:
        return " ".join([self.program, *self.words[1:]])

    def running(self, *words: str) -> "Command":
        return replace(self, words=words)

    def walk(self) -> Iterator["Command"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def joined(folder: str, path: str) -> str:
    """From the top of the repository. A path outside it starts with two dots."""
    inside = posixpath.relpath(posixpath.join(WORK, folder, path), WORK)
    return "" if inside == "." else inside


class Shell:
    """One shell's state. Its commands take what they do not say themselves from `outer`."""

    def __init__(self, outer: Command, arguments: Sequence[str] = ()) -> None:
        self.lasting: dict[str, Scalar] = {}
        """What it leaves in GITHUB_ENV, for later steps."""
        self._outer, self._exported, self._folders = outer, dict(outer.variables), [outer.folder]
        self._own = _WORKSPACE | {"@": " ".join(arguments), "*": " ".join(arguments)}
        self._depth = 0

    def commands(self, script: Scalar) -> Iterator[Command]:
        words, targets, before, line, counted = list[str](), list[str](), ";", script.line, 0
        sign, start, inputs = "", 0, list[str]()
        for token in _TOKEN.finditer(script + "\n"):
            if token["word"]:
                start = start if words else token.start()
                (inputs if sign == "<" else targets if sign else words).extend(self._expanded(token["word"]))
            sign = token["redirection"]
            targets += ["<<"] * bool(token["document"])
            if not (operator := token["operator"]):
                continue
            if words:
                line, counted = line + script.count("\n", counted, start), start
                source = Scalar(script[start : token.start()].strip(), script.path, line)
                for command in self._command(words, targets, source, before, operator):
                    yield replace(command, input_file=inputs[-1]) if inputs else command
            if operator == "(":
                self._folders.append(self._folders[-1])
            elif operator == ")" and len(self._folders) > 1:
                self._folders.pop()
            words, targets, inputs, before = [], [], [], operator if words or operator != "\n" else before

    def _command(
        self, words: list[str], targets: list[str], source: Scalar, before: str, after: str
    ) -> Iterator[Command]:
        while words and words[0] in (*_OPENS, *_CLOSES, "then", "else", "elif", "do", "!"):
            self._depth = max(0, self._depth + (words[0] in _OPENS) - (words[0] in _CLOSES))
            words = [] if words[0] in ("for", "case") else words[1:]
        is_sure, exports = not self._depth and before != "||", words[:1] == ["export"]
        rest, given = assignments(words[exports:], source)
        if exports or not rest:
            self._assign(given, rest, exports=exports, is_sure=is_sure)
        elif targets == ["GITHUB_ENV"] and rest[0] == "echo":
            self.lasting |= assignments([" ".join(rest[1:])], source)[1] if is_sure else {}
        elif rest[0] in ("cd", "pushd", "popd"):
            self._move(rest)
        else:
            outer = self._outer
            yield Command(
                tuple(rest),
                source,
                self._exported | given,
                self._folders[-1],
                is_sure=outer.is_sure and is_sure and not targets and "|" not in (before, after),
                may_fail=outer.may_fail or after == "||",
                needs_secret=outer.needs_secret or any(SECRET in word for word in words),
                stays_running=after == "&",
            )

    def _move(self, words: list[str]) -> None:
        if words[0] == "popd":
            self._folders[1:] = self._folders[1:-1]
            return
        # A script that moves to a folder that it works out nearly always means the top of the project.
        folder = self._outer.folder if UNKNOWN in words[-1] or words[-1] == "-" else None
        self._folders += self._folders[-1:] * (words[0] == "pushd")
        self._folders[-1] = joined(self._folders[-1], words[-1]) if folder is None else folder

    def _assign(self, given: Variables, names: list[str], *, exports: bool, is_sure: bool) -> None:
        if not is_sure:
            self._own = {**given, **self._own}
            return
        self._own |= given
        self._exported |= {k: v for k, v in given.items() if exports or k in self._exported}
        self._exported |= {k: value for k in names if isinstance(value := self._own.get(k), Scalar)}

    def _value(self, reference: str) -> str:
        if located := re.fullmatch(r"(?:\$\(|`)\s*(?:which|command -v) ([\w.+-]+)\s*[)`]", reference):
            return located[1]
        if not (named := re.fullmatch(r"\$\{?(\w+|[@*])(?::?-(.*))?\}?", reference.removesuffix("}"), re.S)):
            return UNKNOWN
        if named[1] == "PWD":
            return posixpath.join(WORK, self._folders[-1]).rstrip("/")
        value = self._exported.get(named[1], self._own.get(named[1]))
        return value or (named[2] if named[2] is not None else UNKNOWN if value is None else "")

    def _expanded(self, word: str) -> list[str]:
        """A value outside quotes is split at its spaces, except in an assignment."""
        text, splits = "", not _ASSIGNMENT.match(word)
        for piece in re.findall(_PIECE, word, re.S):
            if piece in ('"$@"', '"${@}"') or (piece[0] in "$`" and len(piece) > 1):
                value = self._value(piece.strip('"'))
                text += re.sub(r"\s+", "\0", value) if splits else value
            elif piece[0] == '"':
                for place, part in enumerate(re.split(rf'(\\[\n"$`\\]|{_VALUE})', piece[1:-1])):
                    value = (
                        part if place % 2 == 0 else part[1:].strip() if part[0] == "\\" else self._value(part)
                    )
                    text = (text + value)[: MOST_CHARACTERS + 1]
            else:
                text += (
                    piece[1:-1] if piece[0] == "'" else piece[1:].strip("\n") if piece[0] == "\\" else piece
                )
            if len(text) > MOST_CHARACTERS:
                return [UNKNOWN]
        return [each for each in text.split("\0") if each] or [""] * (word in ('""', "''"))


def assignments(words: Sequence[str], source: Scalar) -> tuple[list[str], dict[str, Scalar]]:
    """The words after the leading assignments, and those."""
    given: dict[str, Scalar] = {}
    for place, word in enumerate(words):
        if not (assignment := _ASSIGNMENT.fullmatch(word)):
            return list(words[place:]), given
        given[assignment[1]] = like(source, assignment[2])
    return [], given


def values_of(words: Sequence[str], *flags: str) -> list[str]:
    """What follows each of these flags, after a space or an equals sign."""
    pairs = zip(words, [*words[1:], ""], strict=False)
    return [w.partition("=")[2] or following for w, following in pairs if w.partition("=")[0] in flags]


def operands(words: Sequence[str], valued: str = "") -> list[int]:
    """The places of the words that are no flags. `valued` matches the flags that take the next word."""
    places, is_value = [], False
    for place, word in enumerate(words):
        places += [place] * (not is_value and not word.startswith("-"))
        is_value = not is_value and bool(valued and re.fullmatch(valued, word))
    return places
