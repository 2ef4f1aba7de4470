"""`patchwall prune`: gives disk space back."""

import time
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def prune(
    days: Annotated[float, typer.Option(min=0, help="Remove what was last used longer ago than this.")] = 7,
    everything: Annotated[bool, typer.Option("--all", help="Remove whatever is not in use.")] = False,
    images: Annotated[
        bool, typer.Option("--images", help="Also remove outdated images and those of repositories.")
    ] = False,
) -> None:
    """Remove old environments and kept builds, and containers whose owner is gone.

    Traces stay, as does whatever a running patch needs. The rest is built again when it is next needed.

    \b
      patchwall prune
      patchwall prune --all --images
    """
    from patchwall_core.settings import Settings
    from patchwall_core.text import counted
    from patchwall_worker.sandbox.engine import remove_orphaned_volumes
    from patchwall_worker.sandbox.pool import SandboxPool

    before = time.time() - (0 if everything else days * 24 * 3600)
    with SandboxPool(Settings.load().home) as pool:
        print(f"Removed {counted(pool.reap(), 'abandoned container')}.")
        for noun, store in (("environment", pool.environments), ("kept build", pool.builds)):
            removed = store.evict(before)
            print(
                f"Removed {counted(len(removed), noun)} ({sum(entry.bytes for entry in removed) >> 20:,} MB)."
            )
        if volumes := remove_orphaned_volumes(pool.settings.deployment):
            print(f"Removed {counted(volumes, 'volume')} of deleted caches.")
        if images:
            print(f"Removed {counted(len(pool.containers().images.remove_all_but_current()), 'image')}.")
