"""Python's build: check the changed files' syntax, and add what an installation makes."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import traceback
import warnings
from typing import Any

from . import bytecode, members, places, unshipped
from .scripts import console_scripts, write_scripts
from .wheels import Wheel, answer_in, unpack_wheel, write_files


def main() -> None:
    request = json.load(sys.stdin)
    sound = bytecode.send_compiled(*request["send_compiled"]) if request["send_compiled"] else ()
    doubted = [(path, old) for path, old in request["check"].items() if path not in sound]
    if errors := [error for path, old in doubted if (error := _new_syntax_error(path, old))]:
        raise SystemExit("".join(errors))
    members.restore_products()
    if request["recipe"]:
        _install(request)
    if request["precompile"]:
        tests, modules = request["precompile"]
        with contextlib.suppress(ImportError):
            bytecode.write_pack(tests, modules, request.get("trusted_pack"))
    _leave()


def _leave() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # Taking a preloaded interpreter apart costs more than the build.


def _syntax_error(path: str, source: bytes) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = f"{path}:{getattr(error, 'lineno', None) or 1}"
        detail = "".join(traceback.format_exception_only(type(error), error)[:-1])
        return f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}\n{detail}"
    return None


def _new_syntax_error(path: str, old: str | None) -> str | None:
    with open(path, "rb") as file:
        error = _syntax_error(path, file.read())
    return None if error and old is not None and _syntax_error(path, old.encode("latin-1")) else error


def _install(request: dict[str, Any]) -> None:
    """Bring the wheel up to date, and put what it adds to the tree in its place."""
    changes, wheel = request["changes"], Wheel.read(places.WHEEL)
    if request["precompile"]:  # This is a new base, so any wheel is the last one's.
        wheel = _kept(request, wheel) or _rebuild(request, None)
    elif wheel and not _is_stale(wheel, changes):
        if not (wheel.changes or wheel.replaced):
            write_files("/", {places.REPORT: b"as the base\n"})
    else:
        wheel = _rebuild(request, wheel)
        write_files("/", {places.REPORT: b"new products\n"})
    for path in wheel.generated:
        if path in wheel.replaced or not os.path.lexists(path):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            shutil.copyfile(f"{places.WHEEL}/generated/{path}", path)


def _kept(request: dict[str, Any], wheel: Wheel | None) -> Wheel | None:
    """Only metadata passes from one base to the next, and only if all that it was made from is the same."""
    if not wheel or "backend" in request or wheel.generated or wheel.ran_programs or not wheel.shipped:
        return None
    ships_tests = any("test" in name.partition("/")[0] for name in wheel.shipped)  # The listing omits them.
    if ships_tests or wheel.made_from != wheel.digest(request["listing"]):
        return None
    wheel.left_out = _left_out(wheel.shipped, None, request)
    return _finished(wheel)


def _is_stale(wheel: Wheel, changes: dict[str, list[str]]) -> bool:
    deciding = ("always", "if unseen") if wheel.ran_programs else ("always",)
    return any(
        path in wheel.inputs or when in deciding
        for path, (_, when) in (*changes.items(), *wheel.changes.items())
        if changes.get(path) != wheel.changes.get(path)
    )


def _rebuild(request: dict[str, Any], earlier: Wheel | None) -> Wheel:
    recipe, changes = request["recipe"], request["changes"]
    for path in earlier.generated if earlier else ():
        if earlier and path not in earlier.replaced and not changes.get(path, [""])[0]:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
    wheel = Wheel.read(places.PREBUILT)
    is_prebuilt = wheel and wheel.tree == recipe["tree"]
    if not is_prebuilt and os.path.exists(places.BUILDER) and "backend" not in request:
        pack = bytecode.fingerprint() if request["precompile"] else "none"
        write_files("/", {places.REPORT: f"{pack}: the backend must run\n".encode()})
        _leave()
    for folder in (places.WHEEL, places.SCRIPTS):
        shutil.rmtree(folder, ignore_errors=True)
    if is_prebuilt:
        shutil.copytree(places.PREBUILT, places.WHEEL)
    elif "backend" in request:
        scratch, status = request["backend"]
        wheel = unpack_wheel(
            answer_in(scratch, status), scratch, recipe["tree"], request["roots"], places.WHEEL
        )
        shutil.rmtree(scratch, ignore_errors=True)
        _check(wheel, earlier or Wheel(), request)
    wheel = wheel or Wheel()
    wheel.changes = changes
    if wheel.shipped is None:
        print("The project gives no wheel here, so its tests run on the bare tree.")
        write_files(places.SITE, {name: text.encode() for name, text in request["metadata"].items()})
    elif wheel.shipped and (not changes or (earlier and earlier.left_out)):
        wheel.left_out = _left_out(wheel.shipped, earlier, request)
    wheel.made_from = wheel.digest(request["listing"])
    return _finished(wheel)


def _finished(wheel: Wheel) -> Wheel:
    write_scripts(places.SCRIPTS, console_scripts(places.SITE))
    wheel.write(places.WHEEL)
    return wheel


def _check(wheel: Wheel, earlier: Wheel, request: dict[str, Any]) -> None:
    if wheel.shipped is None and (earlier.shipped is not None or request["recipe"]["essential"]):
        raise SystemExit(f"The backend {request['recipe']['backend']} could not build the project's wheel.")
    lost = [path for path in earlier.generated if path.endswith(".so") and path not in wheel.generated]
    if lost and all(blob for blob, _ in request["changes"].values()):
        # Projects with a fallback in Python swallow their compiler's errors.
        raise SystemExit(f"error: the build no longer makes {', '.join(lost)}.")


def _left_out(
    shipped: list[str], earlier: Wheel | None, request: dict[str, Any]
) -> dict[str, list[str]] | None:
    """A base that relies on what it does not ship is tested from its tree, and so are its patches."""
    missing = unshipped.left_out(shipped, request["installed_roots"])
    if earlier and earlier.left_out:
        usual = earlier.left_out["usual"]
    elif unshipped.are_used(missing["modules"], shipped, request["roots"]):
        return None
    else:
        usual = sorted({os.path.splitext(path)[1] for path in missing["data"]})
    data = [os.path.abspath(path) for path in missing["data"] if os.path.splitext(path)[1] not in usual]
    return {"modules": missing["modules"], "data": [] if request["ships_by_git"] else data, "usual": usual}
