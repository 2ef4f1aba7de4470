"""Keeps logins out of images. The classic builder has no secret mounts, so it records them in layers."""

import io
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docker import APIClient

from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.recipes import DRAFT_LABEL

_ADVICE = "Check the engine's free disk space."


@contextmanager
def draft_image(client: APIClient) -> Iterator[str]:
    """A tag for a build whose layers are all removed afterwards, even if it fails."""
    draft = f"patchwall-draft:{secrets.token_hex(8)}"
    try:
        yield draft
    finally:
        with engine.failures_as_lost("remove an image that holds logins"):
            for image in client.images(quiet=True, filters={"label": f"{DRAFT_LABEL}={draft}"}):
                client.remove_image(image, force=True)


def flatten(client: APIClient, draft: str, tag: str, labels: dict[str, str]) -> None:
    """Make `tag` of the draft's files and settings, without its layers and its history."""
    with engine.failures_as_lost("flatten an image"):
        config = client.inspect_image(draft)["Config"]  # type: ignore[no-untyped-call]
        del config["Labels"][DRAFT_LABEL]
        with _container(client, draft, labels) as container:
            answer = client.import_image_from_stream(client.export(container))
        # The engine reports a failure in a successful answer.
        status = json.loads(answer.splitlines()[-1]).get("status", "")
        if not (files := re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", status)):
            raise failure("Flattening the image", answer, _ADVICE)
        # By a build, since Podman drops the settings that a commit is given.
        dockerfile = io.BytesIO(f"FROM {files[1]}\n{_instructions(config)}".encode())
        events = client.build(
            fileobj=dockerfile, tag=tag, decode=True, rm=True, forcerm=True, use_config_proxy=False
        )
        if errors := [event["error"] for event in events if "error" in event]:
            raise failure("Flattening the image", errors[0], _ADVICE)


def _instructions(config: dict[str, Any]) -> str:
    """For those of an image's settings that a sandbox, or an image on top of it, uses."""
    variables = dict(row.partition("=")[::2] for row in config.get("Env") or ())
    lines = [
        f"{keyword} {' '.join(f'{_quoted(name)}={_quoted(value)}' for name, value in pairs.items())}"
        for keyword, pairs in (("ENV", variables), ("LABEL", config["Labels"]))
        if pairs
    ]
    if volumes := config.get("Volumes"):
        lines.append(f"VOLUME {json.dumps(list(volumes))}")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    """A Dockerfile has no way to write a line break."""
    return '"' + re.sub(r'["$\\]', r"\\\g<0>", " ".join(text.splitlines())) + '"'


@contextmanager
def _container(client: APIClient, image: str, labels: dict[str, str]) -> Iterator[str]:
    """It is never started."""
    container = client.create_container(image, ["sh"], labels=labels, use_config_proxy=False)["Id"]
    try:
        yield container
    finally:
        engine.remove_container(client, container)
