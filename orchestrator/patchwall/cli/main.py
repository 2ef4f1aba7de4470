"""Finds the commands, and is the one place where an exception becomes an exit status."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from patchwall.cli import commands
from patchwall_core.errors import PatchwallError, UsageError
from patchwall_core.text import inert
from patchwall_core.version import VERSION

BAD_USAGE, OUR_FAILURE, INTERRUPTED = 2, 3, 130
COLLECT_AFTER_OBJECTS = 50_000


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"patchwall {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Verify agents' patches in a sandbox, under a fixed budget of seconds and tokens.

    \b
    Start in a git repository with:
      patchwall verify fix.diff
    """


def build_app(only: str | None = None) -> typer.Typer:
    """With `only`, just the module of that name, if there is one."""
    app = typer.Typer(
        name="patchwall",
        callback=_options,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    names = sorted((module.name for module in pkgutil.iter_modules(commands.__path__)), key="verify".__ne__)
    for name in [only] if only in names else names:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").app)
    return app


def main() -> None:
    # Imports make many objects and no garbage. Searching them, early and at exit, slows every command.
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    atexit.register(gc.freeze)
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="patchwall")
    except UsageError as error:
        _leave(str(error), BAD_USAGE)
    except PatchwallError as error:
        _leave(str(error), OUR_FAILURE)
    except KeyboardInterrupt:
        _leave("Interrupted.", INTERRUPTED)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _leave(
            f"{error.strerror or error}{where}. Check the path, its permissions and the disk.", OUR_FAILURE
        )
    except Exception as error:
        if os.environ.get("PATCHWALL_LOG_LEVEL") == "debug":
            raise
        _leave(
            f"Patchwall itself failed ({type(error).__name__}: {error}). "
            "Run it again with PATCHWALL_LOG_LEVEL=debug, and report the output.",
            OUR_FAILURE,
        )


def _leave(message: str, status: int) -> None:
    print(f"patchwall: {inert(message)}", file=sys.stderr)
    sys.exit(status)
