"""The three kinds of failure. Each message gives the fact, the value and the next step."""


class PatchwallError(Exception):
    """A failure that we expected and can explain."""


class UsageError(PatchwallError):
    """The caller asked for something that cannot be done: exit status 2, or HTTP 4xx."""


class BadPatch(PatchwallError):
    """The patch cannot become a tree. `reason` is the reason of its rejection."""

    def __init__(self, reason: str, message: str, advice: str) -> None:
        super().__init__(f"{message} {advice}")
        self.reason, self.message, self.advice = reason, message, advice


class Fault(PatchwallError):
    """Our failure or the environment's. It ends as `error`, never as a verdict on the patch."""

    reason = "internal_error"
    transient = False

    def __init__(self, message: str, advice: str, log: str = "") -> None:
        super().__init__(f"{message} {advice}")
        self.message, self.advice, self.log = message, advice, log


class SandboxLost(Fault):
    """The sandbox died or stopped answering; a new one may well work."""

    reason = "sandbox_lost"
    transient = True


class SandboxUnavailable(Fault):
    """This machine cannot confine a patch."""

    reason = "sandbox_unavailable"


UNREACHABLE = "It could not reach"
"""Starts the advice for a set-up that the network made fail."""


class EnvironmentFailed(Fault):
    """The image or the dependencies of the base commit could not be installed."""

    reason = "environment_failed"


class BaseBroken(Fault):
    """The base commit cannot be built or tested, so there is nothing to compare a patch with."""

    reason = "base_broken"


class ModelFailed(Fault):
    """The model endpoint gave no usable service."""

    reason = "model_failed"


class AttemptLost(PatchwallError):
    """The attempt was cancelled or given to another worker: stop, and report nothing."""
