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
        bool, typer.Option("--images", help="Also remove outdated images, and all of repositories.")
    ] = False,
) -> None:
    """Free disk space.

    Removes old environments, kept builds, repositories' images and mirrors, and abandoned containers.
    Traces stay, as do the files that they or running patches need. The rest is made again when needed.

    \b
      patchwall prune
      patchwall prune --all --images
    """
    from patchwall.repositories.pruning import prune_repositories
    from patchwall_core.settings import Settings
    from patchwall_core.text import counted
    from patchwall_worker.sandbox.engine import remove_orphaned_volumes
    from patchwall_worker.sandbox.image_uses import ImageUses
    from patchwall_worker.sandbox.pool import SandboxPool

    before = time.time() - (0 if everything else days * 24 * 3600)
    settings = Settings.load()
    with SandboxPool(settings.home) as pool:
        print(f"Removed {counted(pool.reap(), 'abandoned container')}.")
        for noun, evict in (
            ("environment", pool.environments.evict),
            ("kept build", pool.builds.evict),
            ("repository image", ImageUses(pool.cache, pool.settings).evict),
        ):
            removed = evict(before)
            print(
                f"Removed {counted(len(removed), noun)} ({sum(entry.bytes for entry in removed) >> 20:,} MB)."
            )
        if volumes := remove_orphaned_volumes(pool.settings.deployment):
            print(f"Removed {counted(volumes, 'volume')} of deleted caches.")
        if images:
            print(f"Removed {counted(len(pool.containers().images.remove_all_but_current()), 'image')}.")
    if (freed := prune_repositories(settings, before)) is None:
        print(
            "Kept the copies of repositories, which a running patchwall uses. Prune again when it has ended."
        )
    else:
        print(f"Removed {freed >> 20:,} MB of mirrors and of files that no trace needs.")
