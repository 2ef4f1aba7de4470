"""`patchwall mcp`: verification as a tool for an agent."""

import typer

from patchwall.cli import options

app = typer.Typer()


@app.command()
def mcp(
    repo: options.Repo = ".",
    base: options.Base = "HEAD",
    config: options.ConfigFile = None,
    hidden: options.Hidden = None,
    checks: options.Checks = None,
    tokens: options.Tokens = None,
    build_seconds: options.BuildSeconds = None,
    test_seconds: options.TestSeconds = None,
    no_model: options.NoModel = False,
    quick: options.Quick = False,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = None,
    labels: options.Labels = None,
) -> None:
    """Serve an agent over the Model Context Protocol, on stdio.

    These flags hold for every patch, and the agent can change none of them.

    \b
    Examples:
      patchwall mcp --repo ~/src/shop --label agent=v2
      patchwall mcp --base origin/main --hidden ~/checks/test_refund.py=tests/
    """
    from patchwall.agent.desk import open_desk
    from patchwall.agent.server import serve
    from patchwall.intake.configuration import read_toml
    from patchwall.intake.inputs import read_hidden
    from patchwall_core.logging import configure_logging
    from patchwall_core.settings import Settings
    from patchwall_core.submission import Submission

    settings = Settings.load()
    configure_logging(settings.log_level or "warning")
    template = Submission(
        patch=b"",
        repo=repo,
        base=base,
        labels=options.labels_from(labels),
        config=read_toml(config) if config else None,
        hidden=read_hidden(hidden or (), checks or ()),
        overrides=options.overrides_from(
            tokens=tokens,
            build_seconds=build_seconds,
            test_seconds=test_seconds,
            no_model=no_model,
            quick=quick,
            sandbox=sandbox,
        ),
    )
    with open_desk(settings, template, jobs) as desk:
        status = serve(desk)
    raise typer.Exit(status)
