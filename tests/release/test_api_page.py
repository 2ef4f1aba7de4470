"""The manual's Python example runs as it is printed."""

import re

from tests.orchestrator.server.api.api_server import api_server
from tests.support.cli import ROOT


def test_the_clients_example_gets_a_verdict(tmp_path, monkeypatch, capsys):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[-1]
    (tmp_path / "fix.diff").write_text("No diff, so no worker is needed.\n")
    monkeypatch.chdir(tmp_path)
    with api_server(tmp_path / "cluster") as api:
        exec(example.replace("http://127.0.0.1:8750", api.url), {"key": api.key()})
    assert capsys.readouterr().out.splitlines()[-1].startswith("rejected ")
