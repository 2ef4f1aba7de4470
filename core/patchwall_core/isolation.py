"""What a sandbox promises beyond namespaces of its own, which every sandbox has."""

from collections.abc import Iterable
from typing import Literal

Guarantee = Literal["limits", "rootless", "gvisor"]

MEANINGS: dict[Guarantee, str] = {
    "limits": "the kernel enforces its limits on CPU, memory and processes",
    "rootless": "neither the worker nor its engine is root on the host",
    "gvisor": "gVisor answers its system calls in place of the host's kernel",
}


def spelled(guarantees: Iterable[Guarantee]) -> str:
    return ", ".join(["namespaces", *sorted(guarantees)])
