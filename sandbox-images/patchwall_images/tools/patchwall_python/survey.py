"""What the build and the collection leave for the tests: in modules, pytest, the process and on disk."""

from __future__ import annotations

import _socket
import contextlib
import csv
import gc
import locale
import marshal
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import copy_context
from glob import glob
from types import CodeType
from typing import Any

import pytest

from . import places
from .apart import from_a_child
from .keys import METADATA
from .snapshot import LIBRARY, Snapshot
from .suites import Loaded
from .wheels import Wheel, read_file

MOST_SECONDS = 60
OF_A_DIALECT = [name for name in dir(csv.get_dialect("excel")) if name[0] != "_"]
OF_ANY_ITEM = frozenset({"parent", "config", "session", "path", "fspath", "keywords", "stash", "_store"})


def survey(
    root: str, config: Any, items: list[Any], ran: Iterable[CodeType], written: Iterable[str], canary: str
) -> dict[str, str]:
    """Empty if it cannot be told."""
    if threading.active_count() > 1:
        return {}
    # A fork seeds the random generator anew.
    chance: object = getattr(sys.modules.get("random"), "getstate", tuple)()

    def digests() -> bytes:
        gc.disable()
        snapshot = Snapshot(root, ran, canary)
        for name, value in {**_of_the_process(), **_of_pytest(config), "chance": chance}.items():
            snapshot.add(f"{LIBRARY}- {name}", value)
        for path in written:
            with contextlib.suppress(OSError), open(path if os.path.isfile(path) else "", "rb") as file:
                snapshot.add(f"written {path}", file.read())
        for key, value in _of_the_build(root):
            snapshot.add(key, value)
        for item in items:
            # Doctests hold all of their module, which would draw the rest of their file into each change.
            kind = "loaded" if isinstance(item, Loaded) else "tests"
            snapshot.add(f"{kind} {os.path.relpath(item.path, root)}", _of_item(item))
        return marshal.dumps(snapshot.digests())

    return dict(marshal.loads(from_a_child(digests, MOST_SECONDS) or marshal.dumps({})))


def _of_the_process() -> dict[str, object]:
    return {
        **{f"variable {name}": value for name, value in os.environ.items()},
        **{f"context {each.name}": value for each, value in copy_context().items()},
        "dialects": {
            name: [getattr(csv.get_dialect(name), it) for it in OF_A_DIALECT] for name in csv.list_dialects()
        },
        "native settings": (csv.field_size_limit(), _socket.getdefaulttimeout(), time.tzname),
        "signals": [signal.getsignal(number) for number in sorted(signal.valid_signals())],
        "settings": (os.getcwd(), os.umask(0), locale.setlocale(locale.LC_ALL), sys.getrecursionlimit()),
    }


def _of_the_build(root: str) -> Iterator[tuple[str, object]]:
    """The users of a module or of the metadata are seen. Any other product may matter to all."""
    wheel, of_all = Wheel.read(places.WHEEL) or Wheel(), f"{LIBRARY}- build"
    yield of_all, [wheel.left_out, sorted(wheel.generated)]
    for path in sorted(wheel.generated):
        yield f"built {path}" if path.endswith(".py") else of_all, read_file(os.path.join(root, path))
    for file in sorted(glob(f"{places.SITE}/*.dist-info/*")):
        yield of_all if file.endswith("/entry_points.txt") else f"built {METADATA}", read_file(file)


def _of_pytest(config: Any) -> dict[str, object]:
    """Where hooks can leave things."""
    plugins = (each for _, each in config.pluginmanager.list_name_plugin())
    stash = getattr(getattr(config, "stash", None), "_storage", {})
    return {
        **{f"config {name}": value for name, value in vars(config).items() if not name.startswith("_")},
        **{f"option {name}": value for name, value in vars(config.option).items() if "cov" not in name},
        **{f"stash {at}": value for at, value in enumerate(stash.values())},
        "config option": None,
        "config known_args_namespace": None,
        "plugins": [each for each in plugins if _is_own(type(each))],
    }


def _is_own(kind: type) -> bool:
    return str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(places.WORK)


def _of_item(item: Any) -> list[object]:
    marks = [
        (mark.name, mark.args, mark.kwargs) for mark in item.iter_markers() if mark.name != "parametrize"
    ]
    if isinstance(item, pytest.Function):
        case = item.callspec.params if hasattr(item, "callspec") else None
        return [item.nodeid, case, *item.fixturenames, *marks]
    own = vars(item) if type(item).__name__ != "DoctestItem" else {"text": item.dtest.docstring}
    return [item.nodeid, *marks, *(value for name, value in own.items() if name not in OF_ANY_ITEM)]
