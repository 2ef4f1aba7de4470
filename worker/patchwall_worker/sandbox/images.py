"""Builds images on first use: the toolchains', and those that a repository asks for."""

import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from patchwall_core.errors import EnvironmentFailed
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.sandbox import debian, engine, host_settings, recipes, server_images
from patchwall_worker.sandbox.backend import Progress
from patchwall_worker.sandbox.cache import digest, locked
from patchwall_worker.sandbox.connection import lost
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.flattening import draft_image, flatten
from patchwall_worker.sandbox.image_uses import ImageUses
from patchwall_worker.sandbox.protocol import Environment
from patchwall_worker.sandbox.registry_logins import connect_for_registries
from patchwall_worker.sandbox.settings import SandboxSettings

BOOTSTRAPPED = f"patchwall-debian:{debian.RELEASE}"
TOOLCHAIN_SECONDS = 3600
_REGISTRY_SECONDS = 15
_IMAGE_NAME = re.compile(r"[A-Za-z0-9][\w./:@-]*")
_PODMANS_PREFIX = re.compile(r"^(localhost|docker\.io/library)/")
_WORTH_SHOWING = re.compile(r"(Get:\d+|Unpacking|Setting up|Collecting|Installing|Compiling) ")
_NO_FILES = Tree.of({})


@dataclass(frozen=True)
class Wait:
    deadline: float
    stop: threading.Event

    @classmethod
    def of(cls, seconds: float, stop: threading.Event) -> "Wait":
        return cls(time.monotonic() + seconds, stop)


class Images:
    def __init__(
        self, client: APIClient, settings: SandboxSettings, cache: Path, network: str, progress: Progress
    ) -> None:
        self._client, self._settings, self._network, self._progress = client, settings, network, progress
        self._locks, self._uses = cache / "images", ImageUses(cache, settings)
        self._refusals = server_images.Refusals(cache)

    def inspect(self, image: str) -> dict[str, Any] | None:
        with engine.failures_as_lost("inspect an image"), suppress(NotFound):
            if _IMAGE_NAME.fullmatch(image):
                return dict(self._client.inspect_image(image))  # type: ignore[no-untyped-call]
        return None

    def id_of(self, image: str) -> str | None:
        return (self.inspect(image) or {}).get("Id")

    def tag(self, toolchain: str) -> str:
        return recipes.toolchain_tag(toolchain, self._settings.debian_image)

    def toolchain(self, name: str, stop: threading.Event) -> str:
        wait, advice = Wait.of(TOOLCHAIN_SECONDS, stop), "Run `patchwall doctor`."
        return self._build(self.tag(name), recipes.toolchain_dockerfile(name), wait, advice, own_image=True)

    def for_environment(self, environment: Environment, tree: Tree, tenant: str, wait: Wait) -> str:
        if environment.dockerfile:
            image = self._from_repository(environment, environment.dockerfile, tree, tenant, wait)
        elif environment.image:
            image = self._pulled(environment.image, wait)
        else:
            image = self.toolchain(environment.toolchain_image, wait.stop)
        servers = {name: its for name, its in environment.server_images.items() if self._can_have(its, wait)}
        try:
            return self._extended(image, environment, servers, wait)
        except EnvironmentFailed:
            if not servers:
                raise
        return self._extended(image, environment, {}, wait)  # Another server can stand in for an image's.

    def _extended(self, image: str, environment: Environment, servers: dict[str, str], wait: Wait) -> str:
        foreign = bool(environment.dockerfile or environment.image)
        if not (foreign or environment.packages or servers):
            return image
        text = recipes.on_top_of(image, environment.packages, with_runtime=foreign)
        text += server_images.steps(servers, recipes.RUNTIME_PYTHON if foreign else ["/usr/bin/python3"])
        tag = f"patchwall-extended:{digest(text, *map(self.id_of, (image, *servers.values())))[:12]}"
        advice = "Check `environment.packages` in patchwall.toml; they need an image with apt."
        self._build(tag, text, wait, advice, own_image=not foreign)
        built = (tag, image) if environment.dockerfile else (tag,)
        for name in built:
            self._uses.note(name, (self.inspect(name) or {}).get("Size", 0), needed=built)
        return tag

    def needs_bootstrap(self) -> bool:
        image = self._settings.debian_image
        at_hand = any(map(self.inspect, (self.tag("base"), image, BOOTSTRAPPED)))
        return not (
            at_hand or "debian_image" in self._settings.model_fields_set or self._registry_may_have(image)
        )

    def remove_all_but_current(self) -> list[str]:
        """Of the images that this deployment built. Those of repositories are built again when needed."""
        current, removed = set(map(self.tag, recipes.toolchain_names())), []
        with engine.failures_as_lost("remove images"):
            ours = self._client.images(filters={"label": f"{engine.DEPLOYMENT}={self._settings.deployment}"})
            for tag in (_PODMANS_PREFIX.sub("", tag) for image in ours for tag in image["RepoTags"] or ()):
                if tag.startswith("patchwall-") and tag not in current:
                    with suppress(APIError):  # in use
                        self._client.remove_image(tag)
                        removed.append(tag)
        return removed

    def _from_repository(
        self, environment: Environment, path: str, tree: Tree, tenant: str, wait: Wait
    ) -> str:
        if path not in tree:
            raise EnvironmentFailed(
                f"The base commit has no Dockerfile at {path!r}.",
                "Commit it, or correct `environment.dockerfile`.",
            )
        text = tree.text(path).replace("\r\n", "\n")
        tag = f"patchwall-repository:{digest(tenant, text, environment.manifests_sha256)[:12]}"
        return self._build(tag, text, wait, f"Mend {path}, which `environment.dockerfile` names.", tree=tree)

    def _pulled(self, image: str, wait: Wait) -> str:
        advice = "Correct `environment.image` in patchwall.toml, or `docker pull` it on this machine."
        if not _IMAGE_NAME.fullmatch(image):
            raise EnvironmentFailed(f"{image!r} is not the name of an image.", advice)
        if self.inspect(image):
            return image
        try:
            self._follow(
                f"Pulling {image}", lambda c: c.pull(image, stream=True, decode=True), wait, advice, str
            )
        except EnvironmentFailed as failed:
            # The engine pulls by its own network and certificates, which no setting of ours changes.
            raise EnvironmentFailed(failed.message, advice, failed.log) from None
        return image

    def _can_have(self, image: str, wait: Wait) -> bool:
        if self.inspect(image):
            return True
        may_pull = self._settings.pull_services and bool(_IMAGE_NAME.fullmatch(image))
        return may_pull and self._refusals.unless_recent(image, lambda: self._is_pulled(image, wait))

    def _is_pulled(self, image: str, wait: Wait) -> bool:
        with suppress(EnvironmentFailed):  # a registry may describe an image, and ration its pulls
            return self._registry_may_have(image) and bool(self._pulled(image, wait))
        return False

    def _debian(self, wait: Wait) -> str:
        image = self._settings.debian_image
        named_by_operator = "debian_image" in self._settings.model_fields_set
        if self.inspect(image):
            return image
        if not named_by_operator and self.inspect(BOOTSTRAPPED):
            return BOOTSTRAPPED
        if named_by_operator:
            return self._pulled(image, wait)
        if self._is_pulled(image, wait):
            return image
        self._progress(
            "No registry answers: making the base image from Debian's packages (once, a minute or two)"
        )
        host = debian.with_apt(host_settings.for_setup(), own_image=True)
        with (
            debian.bootstrapped(host, wait.deadline, wait.stop) as tar,
            engine.failures_as_lost("import Debian"),
        ):
            repository, tag = BOOTSTRAPPED.split(":")
            answer = self._client.import_image_from_file(str(tar), repository=repository, tag=tag)
        if not self.inspect(BOOTSTRAPPED):  # the engine reports a failure in a successful answer
            raise failure("Importing the base image", str(answer), "Check the engine's free disk space.")
        return BOOTSTRAPPED

    def _registry_may_have(self, image: str) -> bool:
        with closing(connect_for_registries(self._progress)) as client:
            client.timeout = _REGISTRY_SECONDS
            try:
                return bool(client.inspect_distribution(image))  # type: ignore[no-untyped-call]
            except OSError as error:
                # An engine that lacks this route, as older Podman does, can tell only by a pull.
                return isinstance(error, NotFound)

    def _build(
        self,
        tag: str,
        text: str,
        wait: Wait,
        advice: str,
        *,
        own_image: bool = False,
        tree: Tree | None = None,
    ) -> str:
        def resolve(parent: str) -> str:
            if name := recipes.toolchain_of(parent):
                return self.toolchain(name, wait.stop)
            return self._debian(wait) if own_image and parent.startswith("debian:") else parent

        if self.inspect(tag):
            return tag
        with locked(self._locks / f"{tag}.lock", wait.stop), TemporaryFile() as context:
            if self.inspect(tag):
                return tag
            host = host_settings.for_setup()
            # A repository's `COPY . .` would take apt's logins along.
            host = host if tree else debian.with_apt(host, own_image=own_image)

            def start(client: APIClient) -> Iterable[Any]:
                return client.build(
                    fileobj=context,
                    custom_context=True,
                    dockerfile=recipes.DOCKERFILE,
                    tag=draft or tag,
                    buildargs=host.variables,
                    labels={engine.DEPLOYMENT: self._settings.deployment},
                    network_mode=self._network,
                    rm=True,
                    forcerm=True,
                    decode=True,
                    timeout=int(wait.deadline - time.monotonic()) + 5,
                )

            name = tag.partition(":")[0].removeprefix("patchwall-")
            # A flat image shares no layer with its parent, so only logins are worth that.
            with draft_image(self._client) if host.has_logins else nullcontext("") as draft:
                dockerfile = recipes.completed(text, resolve, host, draft)
                recipes.write_context(context, dockerfile, host, tree or _NO_FILES)
                self._follow(f"Building the {name} image", start, wait, advice, host.scrub)
                if draft:
                    flatten(
                        self._client, draft, tag, engine.container_labels(self._settings.deployment, "image")
                    )
        return tag

    def _follow(
        self,
        doing: str,
        start: Callable[[APIClient], Iterable[Any]],
        wait: Wait,
        advice: str,
        scrub: Callable[[str], str],
    ) -> None:
        self._progress(doing)
        log: list[str] = []
        shown_at = time.monotonic()
        try:
            for event in _events(connect_for_registries(self._progress), start, wait):
                log.append(str(event.get("stream") or event.get("error") or ""))
                del log[:-5000]
                if "error" in event:
                    raise failure(doing, scrub("".join(log)), advice)
                if _WORTH_SHOWING.match(log[-1]) and time.monotonic() > shown_at + 5:
                    shown_at = time.monotonic()
                    self._progress(f"{doing}: {one_line(scrub(log[-1]), 70)}")
        except TimeoutError:
            raise failure(doing, scrub("".join(log)), advice, "time") from None


def _events(
    client: APIClient, start: Callable[[APIClient], Iterable[Any]], wait: Wait
) -> Iterator[dict[str, Any]]:
    """docker-py blocks for as long as a step is silent, so another thread does the reading."""
    events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def read() -> None:
        try:
            for event in start(client):
                if abandoned.is_set():
                    break
                events.put(event)
        except Exception as error:
            events.put({"error": str(getattr(error, "explanation", None) or error)})
        finally:
            client.close()
            events.put(None)

    threading.Thread(target=read, daemon=True).start()
    try:
        while not wait.stop.is_set():
            if time.monotonic() > wait.deadline:
                raise TimeoutError
            with suppress(queue.Empty):
                if (event := events.get(timeout=0.1)) is None:
                    return
                yield event
        raise lost("was stopped")
    finally:
        abandoned.set()
