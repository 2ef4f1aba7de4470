"""Tells which of a claim's blocks are files that its commands or its code need, and what they are called."""

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.observing.examples.terminal import PLAIN_TAGS, Piece, Region, Run, Skipped, command_step

MOST_FILES, _MOST_PIECES = 20, 1500
_PATH = re.compile(r"(\.?\w[\w.-]{0,80}/){0,8}\.?\w[\w.-]{0,80}")
_NAME = r"(?:\w[\w.-]{0,80}/){0,8}(?:\w[\w.-]{0,80})?\.[A-Za-z][\w-]{0,20}"
_IN_A_COMMENT = re.compile(rf"^(?:#|//|;|\.\.) *(?:[Ff]ile(?:name)?:|[Cc]ontents? of)? *({_NAME}):?\n", re.M)
_IN_A_SENTENCE = re.compile(rf"(?<![\w./-])({_NAME})(?![\w(/-])")
_SPAN = re.compile(r"`([^`\n]*)`")
_LEADS_TO_OUTPUT = re.compile(r"\b(gives?|gets?|got|outputs?|prints?|results?|expected|raises?)\b", re.I)
_SETTINGS = (".toml", ".ini", ".cfg", ".json", ".yaml", ".yml", "rc", "conftest.py")
"""Programs read these without being told to."""
_TAGS_OF = {"yml": "yaml", "cfg": "ini", "md": "markdown", "txt": "text"}


def take_files(
    pieces: Sequence[Piece], language: Examples, tree: Container[str]
) -> tuple[dict[str, str], list[Piece]]:
    """The files, and the pieces that are left. Those end where a file gets another content."""
    named = _with_wanted_names(list(islice(_with_stated_names(pieces), _MOST_PIECES)), language, tree)
    scripts = {each.reads for each in named if isinstance(each, Run) and not each.step}
    arguments = {word for piece in named for word in _arguments(piece, language)}
    code = "\n".join(e.text for e in named if isinstance(e, Region) and e.tag in language.tags | {""})

    def is_needed(block: Region) -> bool:
        is_implied = bool(arguments) and (not block.is_guess or block.name.endswith(_SETTINGS))
        is_used = block.name not in tree and _is_used(block, code, language)
        if block.is_guess and block.tag in language.tags and not block.name.endswith(language.suffixes):
            return False
        return block.name not in scripts and (block.name in arguments or is_implied or is_used)

    files, left, has_run = dict[str, str](), list[Piece](), False
    for piece in named:
        if isinstance(piece, Region) and _PATH.fullmatch(piece.name) and is_needed(piece):
            if len(files) == MOST_FILES or (piece.name in files and (has_run or not piece.appends)):
                break
            files[piece.name] = files.get(piece.name, "") + piece.text
        else:
            left.append(piece)
            has_run |= isinstance(piece, Run)
    return files, [_fed(piece, files) for piece in left]


def _fed(piece: Piece, files: dict[str, str]) -> Piece:
    if not (isinstance(piece, Run) and piece.step and piece.reads):
        return piece
    text = files.get(posixpath.normpath(piece.reads))
    return Skipped() if text is None else replace(piece, step=replace(piece.step, stdin=text))


def _arguments(piece: Piece, language: Examples) -> list[str]:
    """The words of its commands, which may stand inside sentences."""
    steps: list[Step | None] = [piece.step] if isinstance(piece, Run) else []
    if isinstance(piece, Region) and piece.tag is None:
        steps += (command_step(span, language) for span in _SPAN.findall(piece.text))
    words = [word.rpartition("=")[2] for step in steps if step for word in step.argv]
    words += [piece.reads] if words and isinstance(piece, Run) else []
    return [posixpath.normpath(word) for word in words if word]


def _with_stated_names(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """From a comment at the top of a block, or else from the sentence above it."""
    above = ""
    for piece in pieces:
        if not isinstance(piece, Region) or piece.tag is None:
            yield piece
        elif piece.name:
            yield replace(piece, name=posixpath.normpath(piece.name))
        elif (parts := _IN_A_COMMENT.split(piece.text))[1:] and not parts[0].strip():
            yield from (Region(piece.tag, t, name) for name, t in zip(parts[1::2], parts[2::2], strict=True))
        else:
            names = set(_IN_A_SENTENCE.findall(_SPAN.sub(lambda span: span[1] * (" " not in span[1]), above)))
            is_named = len(names) == 1 and not _LEADS_TO_OUTPUT.search(above)
            yield replace(piece, name=names.pop(), is_guess=True) if is_named else piece
        prose = piece.text if isinstance(piece, Region) and piece.tag is None else ""
        above = re.split(r"\n|(?<=[.!?]) ", prose.strip())[-1]


def _with_wanted_names(pieces: list[Piece], language: Examples, tree: Container[str]) -> list[Piece]:
    """A file that a command names, and that is nowhere to be found, is the nearest block of its kind."""
    known = {each.name for each in pieces if isinstance(each, Region)}
    for at, piece in enumerate(pieces):
        for name in _arguments(piece, language)[1:]:
            if name in known or name in tree or not re.fullmatch(_NAME, name) or len(known) > 2 * MOST_FILES:
                continue
            known.add(name)
            suffix = name.rpartition(".")[2]
            tags = language.tags if name.endswith(language.suffixes) else {suffix, _TAGS_OF.get(suffix, "")}
            for place in (*reversed(range(at)), *range(at, len(pieces))):
                block = pieces[place]
                if not isinstance(block, Region) or block.name or language.prompt.match(block.text):
                    continue
                if block.text.strip() and block.tag in (
                    tags | PLAIN_TAGS if place < at else tags - PLAIN_TAGS
                ):
                    pieces[place] = replace(block, name=name)
                    break
    return pieces


def _is_used(file: Region, code: str, language: Examples) -> bool:
    """Whether other code opens or imports it. A traceback also quotes its name."""
    name, stem = map(re.escape, (file.name, file.name.rpartition(".")[0]))
    imports = rf"""|["']\./{stem}["']|\b(from|import) {stem.replace("/", ".")}\b"""
    use = re.compile(rf"""(?<!File )["'](\./)?{name}["']""" + imports * file.name.endswith(language.suffixes))
    return len(use.findall(code)) > len(use.findall(file.text))
