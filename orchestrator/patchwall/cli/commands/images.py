"""`patchwall images`: the toolchains' Docker images."""

import sys
import threading
from typing import Annotated

import typer

app = typer.Typer()
images = typer.Typer(no_args_is_help=True, help="Build and list the toolchains' Docker images.")
app.add_typer(images, name="images")


@images.command()
def build(
    names: Annotated[list[str] | None, typer.Argument(help="The images to build; all by default.")] = None,
) -> None:
    """Build images now, so that no patch waits for one.

    \b
      patchwall images build
      patchwall images build python cpp
    """
    from patchwall_core.errors import EnvironmentFailed, UsageError
    from patchwall_core.settings import Settings
    from patchwall_core.text import inert
    from patchwall_worker.sandbox.pool import SandboxPool
    from patchwall_worker.sandbox.recipes import toolchain_names

    known = toolchain_names()
    if unknown := [name for name in names or () if name not in known]:
        raise UsageError(f"There is no image {unknown[0]!r}. Choose from {', '.join(known)}.")
    with SandboxPool(Settings.load().home, progress=lambda line: print(line, file=sys.stderr)) as pool:
        try:
            for name in names or known:
                print(pool.containers().images.toolchain(name, threading.Event()), flush=True)
        except EnvironmentFailed as failed:
            print(inert(failed.log), file=sys.stderr)
            raise


@images.command("list")
def list_images() -> None:
    """Show each toolchain's image, and its size if it is built.

    \b
      patchwall images list
    """
    from patchwall_core.settings import Settings
    from patchwall_worker.sandbox.pool import SandboxPool
    from patchwall_worker.sandbox.recipes import toolchain_names

    with SandboxPool(Settings.load().home) as pool:
        store = pool.containers().images
        for name in toolchain_names():
            found = store.inspect(tag := store.tag(name))
            print(f"{name:<8} {tag:<32} {format(found['Size'] >> 20, ',') + ' MB' if found else 'not built'}")
