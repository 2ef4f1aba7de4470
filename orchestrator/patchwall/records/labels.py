"""Labels, as flags and queries write them."""

from patchwall_core.errors import UsageError


def labels_from(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair[1:]:
            raise UsageError(f"The label {pair!r} has no value. Write it as KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs or ())
