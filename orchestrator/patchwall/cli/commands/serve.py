"""The long-running processes of a cluster."""

import os
from typing import Annotated

import typer

from patchwall.cli.options import Jobs

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8750,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 for other machines.")] = "127.0.0.1",
    jobs: Jobs = None,
) -> None:
    """Run the orchestrator: the API and the scheduler.

    With PATCHWALL_BROKER_URL, workers run the stages. Without it, this process does, --jobs at once.

    \b
    Examples:
      patchwall keys create admin --role admin && patchwall serve
      PATCHWALL_BROKER_URL=redis://:PASSWORD@redis:6379/0 patchwall serve --host 0.0.0.0
    """
    from patchwall.server import serve as server
    from patchwall.server.api.settings import ApiSettings
    from patchwall_core.settings import Settings

    settings = Settings.load_and_start_logging("info")
    server.serve(
        settings, ApiSettings.load(), host=host, port=port, jobs=jobs or len(os.sched_getaffinity(0))
    )


@app.command()
def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=0, max=1024, metavar="N", help="Sandboxes at once (one a core).")
    ] = None,
    model_concurrency: Annotated[
        int, typer.Option(min=0, max=1024, metavar="N", help="Model stages at once. They mostly wait.")
    ] = 4,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Unique in the cluster (the host's name and an id).")
    ] = None,
) -> None:
    """Run stages for a cluster.

    Needs PATCHWALL_SERVER_URL, PATCHWALL_WORKER_KEY and PATCHWALL_BROKER_URL. SIGTERM or Ctrl-C lets the
    running stages finish; a second one stops at once, and other workers repeat those stages.

    \b
    Examples:
      patchwall worker --concurrency 8
      patchwall worker --concurrency 0 --model-concurrency 32
    """
    from patchwall_core.errors import UsageError
    from patchwall_core.wire import checked_name
    from patchwall_worker.cluster.node import WorkerSettings, run_worker

    if concurrency == model_concurrency == 0:
        raise UsageError("A worker with no slots has nothing to do. Raise --concurrency.")
    settings = WorkerSettings.load_and_start_logging("info")
    sandboxes = len(os.sched_getaffinity(0)) if concurrency is None else concurrency
    run_worker(
        settings, {"sandbox": sandboxes, "model": model_concurrency}, name and checked_name(name, "worker")
    )
