"""What `patchwall review` takes from the repository that it runs in."""

from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from patchwall.cli.commands.review import app
from patchwall.records.jobs import LOCAL, Dismissal
from patchwall.repositories import Repositories
from patchwall.store import lessons
from patchwall.store.database import Database
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from tests.support.repos import make_diff, make_repo

FILES = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "src/shop.py": "FEE = 5\n"}


def review(repo, monkeypatch, *flags):
    monkeypatch.chdir(repo / "src")
    diff = make_diff(repo, {"src/shop.py": "FEE = 6\n"})
    return CliRunner().invoke(app, ["-", *flags], input=diff, catch_exceptions=False)


def dismiss_in(repo, reason):
    settings = Settings.load()
    with closing(Repositories(settings.home)) as repositories:
        inputs = SimpleNamespace(repo=repositories.resolve(str(repo)).repo)
    fields = {"job_id": "j", "finding_id": reason, "finding": "shop.py: too high", "by": "local"}
    with closing(Database.open(settings)) as database, database.write() as db:
        trace = SimpleNamespace(tenant=LOCAL.tenant, inputs=inputs)
        lessons.dismiss(db, trace, Dismissal(**fields, reason=reason, at=datetime.now(UTC)))


@pytest.mark.parametrize("flags", [(), ("--repo", ".")])
def test_the_lenses_are_told_this_repositorys_dismissals(tmp_path, monkeypatch, server, flags):
    dismiss_in(repo := make_repo(tmp_path / "shop", FILES), "Fees may rise.")
    dismiss_in(make_repo(tmp_path / "other", FILES), "Said elsewhere.")
    assert review(repo, monkeypatch, *flags).exit_code == 0
    assert [("may rise" in r.text, "elsewhere" in r.text) for r in server.requests] == [(True, False)] * 3


def test_a_ban_on_models_holds_in_a_subfolder(tmp_path, monkeypatch, server):
    repo = make_repo(tmp_path / "shop", FILES | {"patchwall.toml": "model.enabled = false\n"})
    with pytest.raises(UsageError, match="needs a model"):
        review(repo, monkeypatch)
    assert server.requests == []
