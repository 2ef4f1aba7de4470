"""From what a user hands in to a job: inputs, configuration, the base and the patched tree."""

from patchwall.intake.admit import admit, check_untrusted, hidden_sha256

__all__ = ["admit", "check_untrusted", "hidden_sha256"]
