"""At an image's build: makes the programs of other images, copied into folders, run from there.

Usage: relocate.py FOLDER... It runs none of them, and is given to the interpreter as text.
"""

from __future__ import annotations

import glob
import os
import shlex
import sys

_LOADERS = ("lib*/ld-linux*.so.?", "lib*/ld-musl-*.so.?")
_LIBRARIES = ("usr/local/lib", "lib*/*-linux-*", "usr/lib*/*-linux-*", "lib64", "usr/lib64", "lib", "usr/lib")


def _inside(root: str, *patterns: str) -> list[str]:
    found = (os.path.realpath(path) for each in patterns for path in sorted(glob.glob(f"{root}/{each}")))
    return [path for path in dict.fromkeys(found) if path.startswith(f"{root}/")]


def _is_program(path: str, root: str) -> bool:
    if not (os.path.realpath(path).startswith(f"{root}/") and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def relocate(root: str) -> None:
    paths = [os.path.join(at, name) for at, folders, files in os.walk(root) for name in (*folders, *files)]
    for link in filter(os.path.islink, paths):
        if os.path.isabs(target := os.readlink(link)):
            os.remove(link)
            os.symlink(root + target, link)
    if not (loaders := _inside(root, *_LOADERS)):
        return
    libraries = ":".join(filter(os.path.isdir, _inside(root, *_LIBRARIES)))
    icu = [f"ICU_DATA={folder}" for folder in _inside(root, "usr/share/icu/[0-9]*")[:1]]
    start = ["env", *icu, loaders[0], "--library-path", libraries]
    programs = [p for p in paths if os.path.dirname(p).endswith(("/bin", "/sbin")) and _is_program(p, root)]
    # A server may tell what to be from its name, and find its other files from its place.
    for program in programs:
        os.link(os.path.realpath(program), f"{program}.elf")
    for program in programs:
        os.remove(program)
        with open(program, "w", encoding="utf-8") as script:
            script.write(f'#!/bin/sh\nexec {shlex.join([*start, f"{program}.elf"])} "$@"\n')
        os.chmod(program, 0o755)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        relocate(folder)
