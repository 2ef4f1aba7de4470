import tomllib

from tests.support.cli import example_patch, example_repo, patchwall, traces_of
from tests.support.repos import commit


def test_init_tries_the_base_and_writes_a_configuration_that_works(tmp_path):
    repo = example_repo(tmp_path / "repo")
    done = patchwall("init", cwd=repo)
    assert (done.returncode, "3 passed" in done.stdout) == (0, True), done.stderr
    written = (repo / "patchwall.toml").read_text()
    assert tomllib.loads(written)["toolchain"] == "python"
    commit(repo, {"patchwall.toml": written}, "Add the configuration")
    [trace] = traces_of(patchwall("verify", example_patch("good"), "--json", "--quick", cwd=repo))
    assert trace["verdict"]["outcome"] == "verified"
    assert trace["budget"]["test_seconds"] == tomllib.loads(written)["budget"]["test_seconds"]


def test_a_failed_set_up_shows_its_log_and_the_setting_and_keeps_the_file(tmp_path):
    repo = example_repo(tmp_path / "repo")
    mine = '[environment]\nsetup = ["echo error: no libfoo; exit 1"]\n'
    (repo / "patchwall.toml").write_text(mine)
    done = patchwall("init", cwd=repo)
    assert done.returncode == 3
    assert "no libfoo" in done.stderr
    assert "environment" in done.stderr
    assert (repo / "patchwall.toml").read_text() == mine
