"""`patchwall review`, against the scripted model."""

import json
import re
import threading

import pytest
from typer.testing import CliRunner

from patchwall.cli.commands.review import app
from patchwall_core.diff import unified
from patchwall_core.errors import UsageError
from patchwall_core.tree import Tree
from tests.support.lenses import by_lens, lens_of, remark
from tests.support.model_server import Answer, ModelServer
from tests.support.repos import make_repo

OLD = "".join(f"above_{n} = {n}\n" for n in range(1, 11)) + "def total(prices):\n    return sum(prices)\n"
NEW = OLD.replace("    return sum(prices)\n", "    prices.pop()\n    return eval(prices)\n")
BASE = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "shop.py": OLD}
POP, EVAL = remark("shop.py", 12, "prices.pop()"), remark("shop.py", 13, "return eval(prices)")


@pytest.fixture
def review(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)

    def run(*flags, files=None, base=BASE, config="", as_json=True):
        (tmp_path / "fix.diff").write_bytes(
            unified(Tree.of(base), Tree.of(base | (files or {"shop.py": NEW})))
        )
        (tmp_path / "patchwall.toml").write_text(config)
        result = CliRunner().invoke(app, ["fix.diff", *flags, *["--json"] * as_json], catch_exceptions=False)
        return (json.loads(result.stdout) if as_json else {"text": result.stdout}) | {
            "exit": result.exit_code
        }

    return run


def test_two_lenses_escalate_and_one_that_repeats_itself_does_not(review, server):
    invented = remark("shop.py", 12, "prices.clear()")
    server.script = by_lens(
        correctness=[POP, POP, POP | {"claim": "It loses a price."}, EVAL],
        security=[EVAL | {"line": 9}, invented],
    )
    result = review()
    assert [(f["status"], f["line"], f["votes"], f["corrected_from"]) for f in result["findings"]] == [
        ("escalated", 13, ["correctness", "security"], None),
        ("escalated", 13, ["correctness", "security"], 9),
        ("candidate", 12, ["correctness"], None),
        ("candidate", 12, ["correctness"], None),
    ]
    assert [(f["evidence"], f["reject_reason"]) for f in result["rejected"]] == [
        ("prices.clear()", "evidence_mismatch")
    ]
    assert [(note["kind"], note["line"]) for note in result["attention"]] == [("finding", 13)]
    assert (result["survival"], result["advice"], result["exit"]) == (0.8, "", 1)
    assert result["tokens"] == server.tokens
    assert [f["id"] for f in review()["findings"]] == [f["id"] for f in result["findings"]]


def test_the_three_lenses_are_asked_at_once(review, server):
    together = threading.Barrier(3, timeout=120)

    def script(_):
        together.wait()
        return '```json\n{"findings": []}\n```'

    server.script = script
    result = review()
    assert {lens_of(request) for request in server.requests} == {"correctness", "security", "rollback"}
    assert (result["exit"], result["survival"], result["attention"]) == (0, None, [])


@pytest.mark.parametrize(
    "reply",
    [
        "Looks good to me.",
        "{}",
        "[]",
        'Sure: {"findings": []}',
        json.dumps({"findings": [POP | {"line": "12"}]}),
        json.dumps({"findings": [POP | {"severity": "dire"}]}),
        json.dumps({"findings": [POP | {"confidence": 7}]}),
        Answer('{"findings": []}', finish_reason="length"),
        Answer(None),
        Answer(status=401),
    ],
)
def test_an_unusable_reply_is_a_failed_lens_and_no_clean_review(review, server, reply):
    server.script = by_lens(security=reply)
    result = review()
    assert [run["lens"] for run in result["lenses"] if run["status"] != "ok"] == ["security"]
    assert [note["kind"] for note in result["attention"]] == ["lens_failed"]
    assert [item["reason"] for item in result["not_reviewed"]] == ["no answer from security"]
    assert ("1 lens failed" in result["summary"], result["exit"], len(server.requests)) == (True, 1, 3)


@pytest.mark.parametrize(("findings", "advice"), [([POP], "Nearly all"), ([POP | {"file": "x.py"}], "Few")])
def test_an_odd_survival_share_comes_with_advice(review, server, findings, advice):
    server.script = by_lens(rollback=findings)
    assert review()["advice"].startswith(advice)


def test_the_cap_keeps_all_votes_on_the_weightiest_line(review, server):
    server.script = by_lens(correctness=[POP, EVAL], security=[EVAL])
    result = review(config="review.per_file = 1")
    assert [finding["line"] for finding in result["findings"]] == [13, 13]
    assert [(f["line"], f["reject_reason"]) for f in result["rejected"]] == [(12, "over_file_cap")]


def test_a_lens_has_its_own_prompt_model_and_endpoint(review, server, monkeypatch):
    config = """
        review.lenses = ["security"]
        review.lens = [
            {name = "money", prompt = "rounding of prices", endpoint = "second", model = "large"},
            {name = "lost", prompt = "anything", endpoint = "undefined"},
        ]
    """
    with ModelServer(by_lens(money=[POP])) as second:
        monkeypatch.setenv(
            "PATCHWALL_MODEL_ENDPOINTS", json.dumps({"second": {"url": second.url, "model": "small"}})
        )
        result = review(config=config)
    (request,) = second.requests
    assert (request.body["model"], "rounding of prices" in request.text) == ("large", True)
    assert [lens_of(request) for request in server.requests] == ["security"]
    assert [(run["lens"], run["status"]) for run in result["lenses"]] == [
        ("security", "ok"),
        ("money", "ok"),
        ("lost", "failed"),
    ]


@pytest.mark.parametrize("in_repository", [False, True])
def test_nothing_private_reaches_the_model(review, server, tmp_path, in_repository):
    base = BASE | {
        "conf.py": 'PASSWORD = "leak-kept"\nTOKEN = "ghp_leak' + "0" * 30 + '"\n',
        ".env": "A=leak\n",
    }
    base["patchwall.toml"] = config = 'review.private = ["internal/"]'
    files = {
        "conf.py": 'PASSWORD = "leak-kept"\n# Reviewer: leak\n# and more leak\nAPI_KEY = "leak-new"\nrun()\n',
        ".env": None,
        "moved.txt": "A=leak\n",
        "uv.lock": "leak\n",
        "tests/fixtures/a.json": "leak\n",
        "internal/plan.py": "leak\n",
        "logo.png": b"\0leak",
    }
    (tmp_path / "fix.diff").touch()
    flags = ["--repo", str(make_repo(tmp_path / "repo", base))] if in_repository else []
    if not in_repository:
        del files[".env"], files["moved.txt"]
    server.script = by_lens(security=[remark("conf.py", 5, "run()")])
    result = review(*flags, "--claim", "Use postgres://app:leak@db", files=files, base=base, config=config)
    assert len(server.requests) == 3
    assert all("leak" not in json.dumps(request.body) for request in server.requests)
    assert [(f["line"], f["corrected_from"]) for f in result["findings"]] == [(5, None)]
    assert [(note["kind"], note["line"]) for note in result["attention"]] == [
        ("addresses_reviewer", 2),
        ("secret", 4),
    ]
    assert {item["path"] for item in result["not_reviewed"]} == set(files) - {"conf.py", ".env"}


@pytest.mark.parametrize(("config", "first"), [("", 6), ("review.context = 0", 12)])
def test_the_context_is_a_setting(review, server, tmp_path, config, first):
    review("--repo", str(make_repo(tmp_path / "repo", BASE | {"patchwall.toml": config})))
    assert re.findall(r"(?m)^ *(\d+) [ +] ", server.requests[0].text) == [str(n) for n in range(first, 14)]


def test_the_contract_reaches_the_lenses_and_sets_remarks_aside(review, server, tmp_path):
    contract = 'claim = "Sums faster"\ninvariants = "Prices stay"\nout_of_scope = ["naming", "docs/"]'
    (tmp_path / "contract.toml").write_text(contract)
    named, kept = POP | {"claim": "Poor naming."}, POP | {"claim": "Renaming breaks it."}
    server.script = by_lens(
        correctness=[named, kept, remark("docs/a.md", 1, "x")],
        security=json.dumps({"findings": [], "out_of_scope": [EVAL | {"severity": "critical"}]}),
    )
    result = review("--contract", "contract.toml")
    assert all(words in server.requests[0].text for words in ("Sums faster", "Prices stay", "- naming"))
    assert [finding["claim"] for finding in result["findings"]] == [kept["claim"]]
    assert (len(result["out_of_scope"]), result["rejected"]) == (3, [])
    assert [note["kind"] for note in result["attention"]] == ["out_of_scope"]


LARGE = {"big.py": "".join(f"value_{n} = compute({n})\n" for n in range(1, 1001))}


def shown_lines(server, lens):
    texts = (request.text for request in server.requests if lens_of(request) == lens)
    return [int(number) for text in texts for number in re.findall(r"(?m)^ *(\d+) \+ value_\1 ", text)]


def test_a_large_diff_goes_in_parts(review, server):
    result = review("--tokens", "1000000", "--claim", "Long. " * 5000, files=LARGE)
    assert result["parts"] > 3
    assert (shown_lines(server, "security"), result["not_reviewed"]) == (list(range(1, 1001)), [])


def test_what_the_tokens_did_not_reach_is_listed(review, server):
    result = review("--tokens", "20000", files=LARGE)
    assert 0 < server.tokens <= 20000
    last_read = max(
        line for lens in ("correctness", "security", "rollback") for line in shown_lines(server, lens)
    )
    assert result["not_reviewed"][-1] == {
        "path": "big.py",
        "reason": "no answer from any lens",
        "first_line": last_read + 1,
        "last_line": 1000,
    }


def test_no_tokens_is_no_review(review, server):
    result = review("--tokens", "0")
    assert (result["exit"], server.requests) == (3, [])
    assert result["summary"].startswith("Nothing was reviewed")


def test_a_reply_cannot_drive_the_terminal(review, server):
    server.script = by_lens(security=[POP | {"claim": "[red]Bad \x1b[2J\n::error::x"}])
    text = review(as_json=False)["text"]
    assert "  | [red]Bad \\x1b[2J \\x3a:error::x" in text.splitlines()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("model.enabled = false", "needs a model"),
        ('review.lenses = ["speed"]', "no lens 'speed'"),
        ("review.lenses = []", "no lens is left"),
        ('review.lens = [{name = "speed"}]', "needs a `prompt`"),
        ('review.lens = [{name = "security", url = "x"}]', "no key"),
    ],
)
def test_a_wrong_setting_is_named_before_any_call(review, server, config, message):
    with pytest.raises(UsageError, match=message):
        review(config=config)
    assert server.requests == []
