"""What the pages and the report say."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchwall.records.jobs import LOCAL
from patchwall.server.web.charts import Chart
from patchwall.server.web.diff_sources import from_diff, from_trees
from patchwall.server.web.report import html_report
from patchwall_core.diff import apply_patch, unified
from patchwall_core.orders import StageResult
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree
from tests.orchestrator.server.web.site import finding, names, reviewed, running_site
from tests.support.postgres import postgres_server
from tests.support.repos import make_repo
from tests.support.rig import BUILD_FAILED, FILES, PASSED, PROVEN, agent


def adding(files):
    base = Tree.of(FILES)
    return unified(base, base.with_files(files))


def test_the_queue_puts_verified_patches_that_need_a_look_first_and_filters(site, tenant):
    noted = PROVEN.model_copy(update={"attention": (Attention(kind="trick", message="Look."),)})
    site.run(tenant, {"verify": noted}, name="noted", labels={"agent": "a"})
    site.run(tenant, name="clean", batch="b")
    site.run(tenant, {"verify": PASSED}, name="unproven", batch="b")
    site.run(tenant, {"build": BUILD_FAILED}, name="broken", labels={"agent": "a"})
    visitor = site.visitor("read", tenant)
    expected = {
        "": "noted clean unproven broken",
        "order=newest&period=hour": "broken unproven clean noted",
        "status=verified": "noted clean",
        "status=queued": "",
        "label=agent%3Da&repo=app": "noted broken",
        "reason=build+failed": "broken",
        "batch=b&status=unproven": "unproven",
        "repo=%00": "",
    }
    assert {query: " ".join(names(visitor.get(f"/ui/?{query}"))) for query in expected} == expected
    assert "2 of 2 done" in visitor.get("/ui/").text


def test_a_repository_is_found_by_the_name_that_the_queue_shows(site, tenant, tmp_path):
    first, second = (str(make_repo(tmp_path / folder / tenant, FILES)) for folder in "ab")
    visitor = site.visitor("admin", tenant)
    site.rig.run(repo=first, name="first")
    assert names(visitor.get("/ui/", params={"repo": tenant})) == ["first"]
    site.rig.run(repo=second, name="second")
    assert "Several repositories" in visitor.get("/ui/", params={"repo": tenant}).text
    assert names(visitor.get("/ui/", params={"repo": second})) == ["second"]
    assert names(site.visitor("read", tenant).get("/ui/", params={"repo": tenant})) == []


def test_the_next_page_keeps_the_filter(site, tenant):
    site.run(tenant, {"build": BUILD_FAILED}, name="other")
    for number in range(52):
        site.rig.submit(agent(tenant), name=str(number), batch="many", patch=b"no diff")
    visitor = site.visitor("read", tenant)
    first = visitor.get("/ui/?batch=many")
    second = visitor.get(html.unescape(re.search('rel="next" href="([^"]+)', first.text)[1]))
    assert names(first) + names(second) == [str(number) for number in reversed(range(52))]


def test_a_wrong_address_gets_a_page_that_says_what_is_wrong(site, tenant):
    visitor, here = site.visitor("read", tenant), f"/ui/patches/{site.run(tenant).id}"
    for path, status, words in (
        ("/ui/?status=good", 400, "Choose one of verified"),
        ("/ui/?label=agent", 400, "KEY=VALUE"),
        ("/ui/?cursor=x", 400, "no cursor"),
        ("/ui/cluster?period=year", 400, "Choose one of hour"),
        ("/ui/patches/%00", 404, "no patch"),
        (f"{here}?file=2", 404, "no file number"),
        (f"{here}/generated.diff", 404, "has no file"),
        ("/ui/static/app.py", 404, "no such page"),
    ):
        answer = visitor.get(path)
        assert (answer.status_code, words in answer.text, "<h1>" in answer.text) == (status, True, True), path


def test_a_patch_that_never_applied_has_a_page_that_links_its_resubmission(site, tenant):
    first = site.run(tenant, patch=b"no diff")
    second = site.run(tenant, parent=first.id)
    text = site.visitor("read", tenant).get(f"/ui/patches/{first.id}").text
    assert "malformed patch" in text
    assert f'href="/ui/patches/{second.id}"' in text


def test_a_huge_patch_makes_a_small_page_that_still_has_its_finding_on_its_line(site, tenant):
    files = {f"a/{n}.py": f"x = {n}\n" * 20 for n in range(400)} | {"a/0.py": "y" * 1_000_000}
    files["z.py"] = "".join(f"line_{n} = 0\n" for n in range(1, 20_001))
    tests = [TestRecord(id=f"t{n}", origin="patch", base="passed", patched="passed") for n in range(1000)]
    run = RunRecord(name="submitted", tree="0" * 40, status="completed", log="x" * 1_000_000 + "the end")
    verify = StageResult(status="passed", tests=(*tests, *PROVEN.tests), runs=(run,))
    review = reviewed(finding(file="z.py", line=19_000))
    trace = site.run(tenant, {"verify": verify, "review": review}, patch=adding(files))
    visitor, here = site.visitor("read", tenant), f"/ui/patches/{trace.id}"
    for text in (visitor.get(here).text, html_report(trace, site.service.diff(LOCAL, trace.id))):
        assert len(text) < 600_000
        assert text.index("line_19000 ") < text.index("It is wrong.") < text.index("line_19001 ")
        assert all(words in text for words in ("test_value", "the end", "201 more files", "line cut short"))
        assert "line_4000 " not in text
    assert "line_4000 " in visitor.get(f"{here}?file=401").text
    assert "line_10000 " in visitor.get(f"{here}/patch.diff").text


@pytest.mark.parametrize("diff", [None, b"", b"@@ not a diff\n"])
def test_a_report_without_the_diff_lists_findings_by_place(site, tenant, diff):
    text = html_report(site.run(tenant, {"review": reviewed(finding())}), diff)
    assert text.index("app.py:1") < text.index("It is wrong.")


LINES = st.lists(
    st.sampled_from([b"a\n", b"b\r\n", b"\n", b"-- a/x\n", b"++ b/x\n", b"@@\n", b"\xff"]), max_size=30
)
TREES = st.dictionaries(st.sampled_from(["a/x", "b c", 'é"', "\udcff"]), LINES.map(b"".join)).map(Tree.of)


@given(TREES, TREES)
def test_the_report_numbers_a_diff_as_the_dashboard_numbers_its_trees(base, patched):
    if diff := unified(base, patched):
        for file in apply_patch(diff, base).change.files:
            assert from_diff(diff)(file) == from_trees(base, patched)(file)


@given(st.lists(st.integers(0, 10**12), min_size=1))
def test_every_column_fits_its_chart_and_the_tallest_uses_it(values):
    chart = Chart("", "", [{"n": value} for value in values], str)
    assert max(values) <= chart.top <= max(4, 2 * max(values))


def check_the_cluster_page(site):
    site.run("team", {"build": BUILD_FAILED})
    site.rig.wait(120)
    site.run("team")
    site.run("team", batch="b")
    site.rig.submit(agent("team"))
    site.rig.submit(agent("other"))
    site.rig.wait(50)
    visitor = site.visitor("read", "team")
    text = visitor.get("/ui/cluster?period=hour").text
    assert re.findall(r"<title>([\d:]+) UTC: (\d+) patches", text) == [("08:00", "1"), ("08:02", "2")]
    assert "08:00 UTC: 100% rejected" in text
    assert "Waiting</span><b>1</b>" in text
    assert "the oldest for 50 s" in text
    assert "1 of 1 done" in visitor.get("/ui/").text


def test_the_cluster_page_counts_each_patch_in_its_minute(tmp_path):
    with running_site(tmp_path) as site:
        check_the_cluster_page(site)


@pytest.mark.slow
def test_the_same_on_postgres(tmp_path):
    with postgres_server() as server, running_site(tmp_path, database_url=server.new_database()) as site:
        check_the_cluster_page(site)


def test_the_queue_shows_the_end_of_a_long_path(site, tenant):
    long_file = "a-file-whose-name-alone-is-longer-than-the-room.diff"
    for name in ("main..agent/fix", f"{'/folder' * 9}/fix.diff", f"patches/{long_file}"):
        site.rig.submit(agent(tenant), name=name, patch=b"no diff")
    shown = names(site.visitor("read", tenant).get("/ui/?order=newest"))
    assert shown == [f"…/{long_file}", "…/folder/folder/fix.diff", "main..agent/fix"]
