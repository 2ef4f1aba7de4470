"""The logins of image registries. docker-py fails a build if any credential helper fails, needed or not."""

from typing import Any

from docker import APIClient
from docker.auth import AuthConfig, load_config
from docker.credentials import StoreError
from docker.errors import DockerException

from patchwall_core.text import one_line
from patchwall_worker.sandbox import engine
from patchwall_worker.sandbox.backend import Progress

_HELPER_FAILED = (DockerException, StoreError, ValueError, KeyError)


class _Logins(AuthConfig):
    def __init__(self, warn: Progress) -> None:
        super().__init__(load_config())
        self._warn = warn

    def resolve_authconfig(self, registry: str | None = None) -> Any:
        try:
            return super().resolve_authconfig(registry)
        except _HELPER_FAILED:
            self._go_on_without(self.get_credential_store(registry))
            return AuthConfig({"auths": self.auths}).resolve_authconfig(registry)

    def get_all_credentials(self) -> Any:
        found = dict(self.auths)
        helpers: list[tuple[str | None, dict[str, Any]]] = [
            (self.creds_store, {"credsStore": self.creds_store})
        ]
        helpers += [(name, {"credHelpers": {host: name}}) for host, name in self.cred_helpers.items()]
        for name, alone in helpers:
            try:
                found |= AuthConfig(alone).get_all_credentials()  # type: ignore[no-untyped-call]
            except _HELPER_FAILED:
                self._go_on_without(name)
        return found

    def _go_on_without(self, helper: str | None) -> None:
        self._warn(f"Going on without docker-credential-{one_line(str(helper))}, which is missing or fails")


def connect_for_registries(warn: Progress) -> APIClient:
    client = engine.connect()
    client._auth_configs = _Logins(warn)  # type: ignore[attr-defined]
    return client
