"""The keys of `[services]`: the servers that a project's tests talk to."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from patchwall_core.records import Input, Strings

Kind = Literal["postgres", "redis", "mysql"]
MAX_SERVICES = 8
_KINDS: dict[Kind, str] = {
    "postgres": r"postgres(ql)?|postgis|pgvector",
    "redis": r"redis|valkey",
    "mysql": r"mysql(-server)?|mariadb|percona(-server)?",
}
_HOST = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}")


def image_name(image: str) -> str:
    """Without its registry, owner, tag and digest."""
    return re.split(r"[:@]", image.rpartition("/")[2])[0].lower()


def kind_of(image: str) -> Kind | None:
    """The server in an image such as "postgres:16-alpine", if it is one that we can run."""
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, image_name(image))), None)


def is_host_name(name: str) -> bool:
    return bool(_HOST.fullmatch(name))


def _host_names(names: Iterable[str]) -> Iterable[str]:
    if wrong := [name for name in names if not is_host_name(name)]:
        raise ValueError(f"{wrong[0][:40]!r} is no host name: use letters, digits, `.`, `_` and `-`")
    return names


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int) else value


Port = Annotated[int, Field(ge=1, le=65_535)]


class ServiceConfig(Input):
    image: str | None = None
    """An image such as "postgres:16". Where it cannot be had, its name and tag say which server to use."""
    kind: Kind | None = None
    """The server, where the image's name does not tell it."""
    ports: Annotated[tuple[Port, ...], BeforeValidator(lambda v: (v,) if isinstance(v, int) else v)] = ()
    """Ports of `localhost` at which it answers, besides the server's usual one."""
    aliases: Annotated[Strings, AfterValidator(_host_names)] = ()
    """Host names at which it answers, besides its own name."""
    variables: dict[str, Annotated[str, BeforeValidator(_as_text)]] = {}
    """The image's variables, such as `POSTGRES_PASSWORD`. They appear in traces."""
    enabled: bool = True
    """False leaves out a service that was detected."""

    @property
    def server(self) -> Kind | None:
        return self.kind or kind_of(self.image or "")

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.enabled and not self.server:
            raise ValueError(
                "only PostgreSQL, Redis, MySQL and MariaDB can be run: "
                'give an image such as "postgres:16", or set `kind`'
            )
        return self


def _as_table(service: object) -> object:
    if service is False:
        return {"enabled": False}
    if not isinstance(service, str | dict | ServiceConfig):
        raise ValueError('it should be an image such as "postgres:16", a table, or false')
    return {"image": service} if isinstance(service, str) else service


Services = Annotated[
    dict[str, Annotated[ServiceConfig, BeforeValidator(_as_table)]],
    Field(max_length=MAX_SERVICES),
    AfterValidator(_host_names),
]
