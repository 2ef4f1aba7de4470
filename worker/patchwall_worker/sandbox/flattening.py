"""Keeps logins out of images. The classic builder has no secret mounts, so it records them in layers."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from docker import APIClient

from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.recipes import DRAFT_LABEL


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
        if not (files := json.loads(answer.splitlines()[-1]).get("status", "")).startswith("sha256:"):
            raise failure("Flattening the image", answer, "Check the engine's free disk space.")
        with _container(client, files, {}) as container:
            repository, version = tag.split(":")
            client.commit(container, repository, version, conf=config | {"Image": ""})


@contextmanager
def _container(client: APIClient, image: str, labels: dict[str, str]) -> Iterator[str]:
    """It is never started."""
    container = client.create_container(image, ["sh"], labels=labels, use_config_proxy=False)["Id"]
    try:
        yield container
    finally:
        engine.remove_container(client, container)
