"""Which tests take part in coverage and in mutants, where the base has a map."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from patchwall_core.results import TestRun
from patchwall_worker.strength.coverage import Tests


@dataclass(frozen=True)
class Scope:
    unaffected: Tests = ()
    """The patch cannot reach them, so they can notice no mutant."""
    far: Sequence[str] = ()
    """They were seen to call nothing that is edited. They are left out of the coverage run."""
    baseline: TestRun = field(default_factory=TestRun)
    has_patched_map: bool = False
    """`baseline` is the patch's own run."""

    def completed(self, measured: TestRun) -> TestRun:
        """The coverage run, as if the far tests had been in it."""
        far = set(self.far).intersection(measured.left_out)
        if not far:
            return measured
        results = self.baseline.results_of(far)
        update = {"results": results | measured.results, "left_out": self.unaffected}
        return measured.model_copy(update=update | {"seconds": measured.seconds + self.baseline.seconds})
