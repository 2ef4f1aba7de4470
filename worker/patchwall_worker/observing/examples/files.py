"""Tells which of a claim's blocks are files that its commands or its code need, and what they are called."""

import posixpath
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from patchwall_worker.languages.base import Examples
from patchwall_worker.observing.examples.terminal import PLAIN_TAGS, Piece, Region, Run

MOST_FILES = 20
_NAME = r"(?:\w[\w.-]{0,80}/){0,8}(?:\w[\w.-]{0,80})?\.[A-Za-z][\w-]{0,20}"
_IN_A_COMMENT = re.compile(rf"^(?:#|//|;|\.\.) *(?:[Ff]ile(?:name)?:|[Cc]ontents? of)? *({_NAME}):?\n", re.M)
_IN_A_SENTENCE = re.compile(rf"(?<![\w./-])({_NAME})(?![\w(/-])")
_LEADS_TO_OUTPUT = re.compile(r"\b(gives?|gets?|got|outputs?|prints?|results?|expected|raises?)\b", re.I)
_TAGS_OF = {"yml": "yaml", "cfg": "ini", "md": "markdown", "txt": "text"}


def take_files(
    pieces: Sequence[Piece], language: Examples, tree: Container[str]
) -> tuple[dict[str, str], list[Piece]]:
    """The files, and the pieces that are left. Those end where a file gets another content."""
    named = _with_wanted_names(list(_with_stated_names(pieces)), language, tree)
    runs = [each for each in named if isinstance(each, Run)]
    scripts, has_commands = {run.reads for run in runs if not run.step}, any(run.step for run in runs)
    files, left = dict[str, str](), list[Piece]()
    for piece in named:
        if (
            isinstance(piece, Run)
            or not re.fullmatch(_NAME, name := posixpath.normpath(piece.name))
            or name in scripts
            or not (has_commands or (name not in tree and _is_used(piece, named)))
        ):
            left.append(piece)
        elif len(files) == MOST_FILES or (
            name in files and (not piece.appends or any(map(_is_command, left)))
        ):
            break
        else:
            files[name] = files.get(name, "") + piece.text
    fed = (
        replace(each, step=replace(each.step, stdin=files.get(each.reads, "")))
        if isinstance(each, Run) and each.step and each.reads
        else each
        for each in left
    )
    return files, list(fed)


def _is_command(piece: Piece) -> bool:
    return isinstance(piece, Run) and bool(piece.step)


def _with_stated_names(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """From a comment at the top of a block, or else from the line above it."""
    above = ""
    for piece in pieces:
        if isinstance(piece, Run) or piece.tag is None or piece.name:
            yield piece
        elif not (parts := _IN_A_COMMENT.split(piece.text))[0].strip() and parts[1:]:
            yield from (
                Region(piece.tag, text, name) for name, text in zip(parts[1::2], parts[2::2], strict=True)
            )
        else:
            names = set(
                _IN_A_SENTENCE.findall(re.sub(r"`([^`]*)`", lambda m: "" if " " in m[1] else m[1], above))
            )
            yield (
                replace(piece, name=names.pop())
                if len(names) == 1 and not _LEADS_TO_OUTPUT.search(above)
                else piece
            )
        is_prose = isinstance(piece, Region) and piece.tag is None
        above = (
            re.split(r"\n|(?<=[.!?]) ", piece.text.strip())[-1]
            if isinstance(piece, Region) and is_prose
            else ""
        )


def _with_wanted_names(pieces: list[Piece], language: Examples, tree: Container[str]) -> list[Piece]:
    """A file that a command names, and that is nowhere to be found, is the nearest block of its kind."""
    for at, run in enumerate(pieces):
        for name in (*run.step.argv[1:], run.reads) if isinstance(run, Run) and run.step else ():
            name = name.removeprefix("./")
            known = {posixpath.normpath(each.name) for each in pieces if isinstance(each, Region)}
            if name in known or name in tree or not re.fullmatch(_NAME, name):
                continue
            suffix = name.rpartition(".")[2]
            tags = (
                language.tags if name.endswith(language.suffixes) else {suffix, _TAGS_OF.get(suffix, suffix)}
            )
            for place in (*reversed(range(at)), *range(at, len(pieces))):
                block = pieces[place]
                if isinstance(block, Run) or block.name or not block.text.strip():
                    continue
                if block.tag in (tags | PLAIN_TAGS if place < at else tags - PLAIN_TAGS):
                    pieces[place] = replace(block, name=name)
                    break
    return pieces


def _is_used(file: Region, pieces: Sequence[Piece]) -> bool:
    """Whether other code opens or imports it."""
    name, stem = map(re.escape, (file.name, file.name.rpartition(".")[0]))
    use = re.compile(
        rf"""["'](\./)?{name}["']|["']\./{stem}["']|\b(from|import) {stem.replace("/", ".")}\b"""
    )
    others = (
        each for each in pieces if isinstance(each, Region) and each.tag is not None and each is not file
    )
    return any(use.search(each.text) for each in others)
