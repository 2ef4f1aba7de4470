"""A CI job, in the same shape whichever system describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from patchwall_core.config_services import Kind, image_name, kind_of
from patchwall_core.yaml_files import Scalar, mapping

UNKNOWN, SECRET = "\ue000", "\ue001"
"""Each stands in a text for a value that only the CI system has."""
MOST_VARIANTS = 32
"""Of one job's matrix."""
MOST_CHARACTERS = 100_000
"""Of one script or value, with its variables written out."""
ELSEWHERE = "it is defined outside this repository"
Variables = Mapping[str, Scalar]


class Unfollowable(Exception):
    """The message is a sentence that says why."""


def is_known(text: str) -> bool:
    return UNKNOWN not in text and SECRET not in text


def shown(text: str) -> str:
    return re.sub(f"[{UNKNOWN}{SECRET}]", "…", text)


def like(source: object, text: str) -> Scalar:
    """A text that comes from the same place as `source`."""
    if len(text) > MOST_CHARACTERS:
        raise Unfollowable(f"A text at {place_of(source)} has more than {MOST_CHARACTERS:,} characters.")
    return Scalar(text, source.path, source.line) if isinstance(source, Scalar) else Scalar(text)


def place_of(source: object) -> str:
    return f"{source.path}:{source.line}" if isinstance(source, Scalar) and source.path else "the CI's files"


def texts(table: object) -> dict[str, Scalar]:
    """Those of a table's values that are plain text."""
    return {str(key): value for key, value in mapping(table).items() if isinstance(value, Scalar)}


@dataclass(frozen=True)
class Skipped:
    what: Scalar
    why: str


@dataclass(frozen=True)
class Step:
    scripts: tuple[Scalar, ...]
    """They run in one shell."""
    variables: Variables = field(default_factory=dict)
    folder: str = ""
    may_fail: bool = False
    needs_secret: bool = False


@dataclass(frozen=True)
class Service:
    name: str
    image: Scalar
    variables: Variables = field(default_factory=dict)
    ports: tuple[int, ...] = ()
    aliases: tuple[str, ...] = ()
    first_scripts: tuple[str, ...] = ()
    """The SQL files and folders of the repository that its image would run on a new database."""

    @property
    def kind(self) -> Kind | None:
        """A variant such as postgres-ssl counts if the service is named after the plain server."""
        plain = kind_of(image_name(self.image).partition("-")[0])
        return kind_of(self.image) or (plain if plain == kind_of(self.name) else None)


@dataclass
class Job:
    name: Scalar
    variant: str = ""
    """Its values of the matrix."""
    variables: Variables = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    services: list[Service] = field(default_factory=list)
    runtimes: dict[str, Scalar] = field(default_factory=dict)
    """The versions of `python` and `node`."""
    skipped: list[Skipped] = field(default_factory=list)
    may_fail: bool = False
    deploys: bool = False

    def use_image(self, image: Scalar) -> None:
        if runtime := re.fullmatch(r"(?:.*/)?(python|node):(\d[\d.]*)(?:-.*)?", image):
            self.runtimes[runtime[1]] = like(image, runtime[2])
