from contextlib import closing

import pytest

from patchwall_worker.cluster.trees import TreeCache

BASE = "1" * 40


def test_what_git_half_wrote_goes_after_a_failed_fetch_and_at_a_start(tmp_path):
    half_written = tmp_path / BASE / "objects/pack/tmp_pack_a1B2c3"

    def fetch(tree_id, store):
        half_written.touch()
        raise OSError("No space left on device")

    with (
        closing(TreeCache(tmp_path, 2**20)) as trees,
        trees.holding(BASE),
        pytest.raises(OSError, match="space"),
    ):
        trees.tree(BASE, BASE, fetch)
    assert not half_written.exists()
    half_written.touch()
    TreeCache(tmp_path, 2**20).close()
    assert not half_written.exists()
