import subprocess

import pytest

from patchwall.agent.desk import mode_of
from patchwall_core.settings import Settings
from tests.support import shop
from tests.support.cli import COMMAND
from tests.support.repos import make_repo


def test_the_server_says_at_its_start_that_it_has_no_cluster_and_no_model(tmp_path):
    options = {"cwd": make_repo(tmp_path, shop.FILES), "capture_output": True, "text": True, "timeout": 120}
    done = subprocess.run([*COMMAND, "mcp"], input="", **options)
    assert (done.stdout, "on this machine, with no model" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    ("url", "said"), [(None, "the model small"), ("http://a", "the cluster at http://a")]
)
def test_it_names_the_model_or_the_cluster(monkeypatch, url, said):
    monkeypatch.setenv("PATCHWALL_MODEL_URL", "http://localhost/v1")
    monkeypatch.setenv("PATCHWALL_MODEL", "small")
    assert said in mode_of(Settings(server_url=url))
