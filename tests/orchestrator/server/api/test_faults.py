from benchmarks import faults


def test_nothing_is_lost_when_each_part_dies_once(tmp_path):
    """The faults come so close together here that one patch may meet them all."""
    report = faults.run(tmp_path, 10, lease_seconds=3, max_attempts=20)
    assert report.problems == []
    assert report.patches == 10
    assert report.tokens_billed > 0
