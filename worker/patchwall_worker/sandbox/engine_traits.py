"""What kind of engine answers at the socket, and which of our requests it would silently drop."""

from typing import Any

from docker import APIClient

from patchwall_core.errors import SandboxUnavailable
from patchwall_core.trace.stages import Limit
from patchwall_worker.sandbox.cgroups import CONTROLLERS

_FEATURES: dict[Limit, str] = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "processes": "PidsLimit"}


class EngineTraits:
    def __init__(self, client: APIClient) -> None:
        self.info: dict[str, Any] = client.info()
        self._parts: list[dict[str, Any]] = client.version().get("Components") or []
        self.is_podman = any("Podman" in part["Name"] for part in self._parts)
        self.is_rootless = bool(
            self.info.get("Rootless") or "name=rootless" in (self.info.get("SecurityOptions") or ())
        )
        self._runtimes: dict[str, dict[str, Any]] = self.info.get("Runtimes") or {}
        self._podman_host = _podman_host(client) if self.is_podman else {}

    def require(self, runtime: str | None) -> None:
        default = self.info.get("DefaultRuntime")
        if runtime in (None, "", default):
            return
        if self.is_podman:
            raise SandboxUnavailable(
                f"Podman may ignore a request for the runtime {runtime!r}, and use {default!r}.",
                "Start its service as `podman --runtime PROGRAM system service`, and unset "
                "PATCHWALL_CONTAINER_RUNTIME.",
            )
        if runtime not in self._runtimes:
            raise SandboxUnavailable(
                f"The engine has no runtime {runtime!r}, only {', '.join(self._runtimes)}.",
                "Register it with the engine, or correct PATCHWALL_CONTAINER_RUNTIME.",
            )

    def is_gvisor(self, runtime: str | None) -> bool:
        """By the program behind the name. Each sandbox confirms it when it starts."""
        if self.is_podman:
            return any(part.get("Version", "").startswith("runsc version") for part in self._parts)
        name = runtime or self.info.get("DefaultRuntime") or ""
        return "runsc" in (self._runtimes.get(name, {}).get("path") or name).rpartition("/")[2]

    def without_cgroup(self, runtime: str | None) -> dict[Limit, str]:
        """The limits that no cgroup would enforce, and why."""
        if why := self._ignores_cgroups(runtime):
            return dict.fromkeys(CONTROLLERS, why)
        if self.is_podman:
            given = self._podman_host.get("cgroupControllers") or ()
            return {
                limit: f"Podman has not been given the {controller} controller"
                for limit, controller in CONTROLLERS.items()
                if controller not in given
            }
        return {
            limit: "the engine's host has no cgroup controller for it"
            for limit, feature in _FEATURES.items()
            if not self.info.get(feature)
        }

    def _ignores_cgroups(self, runtime: str | None) -> str:
        drivers = (self.info.get("CgroupVersion"), self.info.get("CgroupDriver"))
        if self.is_rootless and drivers != ("2", "systemd"):
            return "a rootless engine sets limits only with cgroup v2 and its user's own systemd"
        flags = self._runtimes.get(runtime or self.info.get("DefaultRuntime") or "", {}).get("runtimeArgs")
        if self.is_gvisor(runtime) and (self.is_rootless or "ignore-cgroups" in str(flags)):
            return "gVisor runs without a cgroup here"
        return ""


def _podman_host(client: APIClient) -> dict[str, Any]:
    """In Docker's route Podman lists what the kernel has, even where it may use none of it."""
    answer = client.get(f"{client.base_url}/v4.0.0/libpod/info", timeout=client.timeout)
    return dict(answer.json().get("host") or {}) if answer.ok else {}
