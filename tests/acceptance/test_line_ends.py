"""Tests see files as a checkout has them, and people see the patch as it was written."""

import json

import pytest

from tests.support import shop
from tests.support.cli import patchwall, traces_of
from tests.support.repos import make_diff, make_repo

CRLF = "*.csv text eol=crlf\n"
SIZED = {"stock.csv": "a\nb\n", "tests/stock.case": '[ "$(wc -c <stock.csv)" = 6 ]\n'}


def verified(folder, base, change):
    repo = make_repo(folder / "repo", shop.FILES | base)
    diff = make_diff(repo, change)
    [trace] = traces_of(patchwall("verify", "-", "--quick", "--json", cwd=repo, stdin=diff))
    return trace


@pytest.mark.parametrize("change", [{".gitattributes": None}, {"stock.csv": "ab\ncd\n"}])
def test_a_test_that_needs_the_converted_file_can_be_lost(tmp_path, change):
    trace = verified(tmp_path, SIZED | {".gitattributes": CRLF}, change)
    assert trace["verdict"]["reason"] == "regression"


def test_the_patchs_own_files_and_rules_count_and_its_diff_stays_its_own(tmp_path):
    trace = verified(tmp_path, {}, SIZED | {".gitattributes": CRLF})
    assert [test["patched"] for test in trace["tests"] if "stock" in test["id"]] == ["passed"]
    assert {file["path"] for file in trace["change"]["files"]} == {*SIZED, ".gitattributes"}
    assert json.loads(patchwall("replay", trace["id"], "--json").stdout)["differences"] == []
