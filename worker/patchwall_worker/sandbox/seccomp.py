"""A system call filter for bubblewrap, which has none, and for Podman and gVisor, which allow these.

Keyrings would outlast a reset, and a new user namespace would hide mounts and IPC objects from the runner.
"""

import errno
import platform
import struct

# The audit architecture; add_key, request_key and keyctl; clone and unshare.
_MACHINES = {
    "x86_64": (0xC000003E, (248, 249, 250), (56, 272)),
    "aarch64": (0xC00000B7, (217, 218, 219), (220, 97)),
}
_CLONE3, _X32_BIT, _NEW_USER = 435, 0x40000000, 0x10000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x50000


def programs() -> dict[str, str]:
    """In hexadecimal and by machine, for a runner to choose from: the engine may be on another."""
    return {machine: rules.hex() for machine in _MACHINES if (rules := program(machine))}


def program(machine: str | None = None) -> bytes | None:
    """Classic BPF, or None on a machine whose call numbers we lack."""
    if (machine := machine or platform.machine()) not in _MACHINES:
        return None
    architecture, keyring_calls, namespace_calls = _MACHINES[machine]
    allow, deny = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _FAIL | errno.EPERM)
    absent = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), absent, (_LOAD, 0, 0, _NUMBER)]
    # A filter cannot read clone3's flags; the C library falls back on clone.
    steps += [(_IF_ANY_BIT, 0, 1, _X32_BIT), absent, (_IF_EQUAL, 0, 1, _CLONE3), absent]
    for call in keyring_calls:
        steps += [(_IF_EQUAL, 0, 1, call), deny]
    for call in namespace_calls:
        steps += [(_IF_EQUAL, 0, 4, call), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_ANY_BIT, 0, 1, _NEW_USER)]
        steps += [deny, allow]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])
