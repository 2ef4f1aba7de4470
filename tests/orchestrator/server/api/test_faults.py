import pytest

from benchmarks import faults


@pytest.mark.slow
def test_nothing_is_lost_when_each_fault_strikes_once(tmp_path_factory):
    """The faults come so close together here that one patch may meet them all."""
    folder, kinds = tmp_path_factory.mktemp("faults"), ("generated", "verified", "rejected", "unproven")
    report = faults.run(folder, 26, lease_seconds=3, max_attempts=20, kinds=kinds)
    assert report.problems == []
    assert report.patches == 26
    assert report.tokens_billed > 0
    assert report.model_refusals > 0
