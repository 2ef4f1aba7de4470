"""Text from patches, logs and models, read back as each format's own reader would."""

import csv
import io
import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from patchwall.cli.batch import Batch
from patchwall.cli.commands.solve import _hand_over
from patchwall.cli.figures import print_stats
from patchwall.cli.main import build_app
from patchwall.cli.tables import print_records
from patchwall.reports import github, junit, markdown, sarif, spreadsheet
from patchwall.stats.history import Past
from patchwall.stats.summing import stats_of
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.text import inert_json
from patchwall_core.trace import Trace
from patchwall_core.trace.repair import Repair
from patchwall_worker.sandbox.pool import SandboxPool
from tests.support.traces import filled_with, finished

PIECES = [
    *(
        "@evil",
        "@org/evil",
        "#4242",
        "GH-4242",
        "deadbeef1",
        "evil@evil.invalid",
        "www.evil.invalid",
        ":evil:",
    ),
    *("[evil](https://evil.invalid)", "![evil](x)", "<img src=evil>", "<!--", "&#64;evil", "$evil$", "/evil"),
    *(
        "`",
        "``",
        "```",
        "`" * 100,
        "~~~",
        "|",
        "\\",
        "\\|",
        "*",
        "# ",
        "1. ",
        "> ",
        "]]>",
        "{0}",
        "[[ATTACHMENT|x]]",
    ),
    *(
        "=1+1",
        "+1",
        "-1",
        ";=1",
        '"',
        ",",
        "%0A",
        "%",
        "::",
        "::error::evil",
        "##[error]evil",
        "##vso[task.x]",
    ),
    *(
        " ",
        "\t",
        "\n",
        "\n\n",
        "\r",
        "\x85",
        "\u2028",
        "\xa0",
        "\x00",
        "\x1b[2J",
        "\x9b",
        "\u202e",
        "\uffff",
        "\udcff",
    ),
    "word ",
]
EVERYTHING = "\n".join(PIECES)
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]|##(vso)?\\[|^\\s*::", re.M)


def hostile(test):
    texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
    for text in (EVERYTHING, " ".join(PIECES), *PIECES):
        test = example(text)(test)
    return settings(max_examples=60)(given(texts)(test))


def text_of(form, text):
    return "".join(form.render(filled_with(text)))


@hostile
def test_in_markdown_all_but_plain_words_is_code(text):
    comment = text_of(markdown, text)
    assert not OBEYED.search(comment)
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(comment)
    inlines = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inlines} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not {"html_block", "blockquote_open", "ordered_list_open", "code_block"} & {b.type for b in blocks}
    assert sum(block.type == "heading_open" for block in blocks) == 4
    assert sum(block.type == "td_open" for block in blocks) == 3 * 6 + 3
    # The forge looks for mentions, references and bare links in this.
    outside_code = " ".join(token.content for token in inlines if token.type == "text")
    assert not re.search(r"[@#<\[$/`|]|www\.|GH-\d|deadbeef|:evil:", outside_code)


@hostile
def test_no_csv_cell_is_a_formula(text):
    table = text_of(spreadsheet, text)
    assert not OBEYED.search(table.replace("\r\n", "\n"))
    assert [len(row) for row in csv.reader(io.StringIO(table))] == [19] * 4
    for separator in ",;":
        for row in csv.reader(io.StringIO(table), delimiter=separator):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


@hostile
def test_junit_is_well_formed_with_only_our_elements(text):
    document = text_of(junit, text)
    assert not OBEYED.search(document)
    suites = ElementTree.fromstring(document.encode())
    assert [len(suite.findall("testcase")) for suite in suites] == [3, 2, 1]
    assert all(len(failure) == 0 for failure in suites.iter("failure"))
    assert "[[ATTACHMENT|" not in "".join(suites.itertext())


@hostile
def test_sarif_messages_hold_no_link_or_placeholder(text):
    document = text_of(sarif, text)
    assert not OBEYED.search(document)
    for result in json.loads(document)["runs"][0]["results"]:
        assert not set("[]{}\\") & set(re.sub(r"\\[\[\]\\]|{{|}}", "", result["message"]["text"]))
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert re.fullmatch(r"[\w.~%-][\w.~%/-]*", uri, re.A)


@hostile
def test_each_annotation_is_one_command_with_only_our_properties(text):
    lines = text_of(github, text).split("\n")[:-1]
    assert len(lines) == 11
    for line in lines:
        assert re.fullmatch(r"::(error|warning|notice) title=[^,:]+(,file=[^,:]+,line=\d+)?::.*", line)
        assert not OBEYED.search("x" + line)


def test_an_annotation_reads_back_as_it_was_written():
    line = text_of(github, "100%0A, a::b").splitlines()[1]
    assert unquote(re.search("file=([^,]+)", line)[1]) == "100%0A, a::b"
    assert unquote(line.split("::", 2)[2]).endswith("patch.\n100%0A, a::b")


@hostile
def test_json_for_a_log_keeps_its_value(text):
    document = inert_json(json.dumps({text: [text]}, ensure_ascii=False))
    assert not OBEYED.search(document)
    assert json.loads(document.encode()) == {text: [text]}


# The second wraps in tables, which brings a command to the start of a line.
@pytest.fixture(params=[EVERYTHING, "::error::evil " * 40, "::error::evil"], ids=["all", "wrapped", "alone"])
def traces(request):
    return filled_with(request.param)


def test_printing_a_batch_drives_no_terminal_and_no_runner(traces, capsys):
    Batch().report(traces)
    print_records(traces, {"Id": lambda t: t.id, "Name": lambda t: t.name}, as_json=False, empty="")
    print_stats(stats_of(Past(trace, {}) for trace in traces))
    printed = capsys.readouterr().out
    assert "evil" in printed
    assert not OBEYED.search(printed)


def test_json_lines_are_inert_and_exact(traces, capsys):
    Batch(as_json=True).report(traces)
    print_records(traces, {}, as_json=True, empty="")
    printed = capsys.readouterr().out
    assert not OBEYED.search(printed)
    assert [Trace.model_validate_json(line) for line in printed.splitlines()] == traces * 2


@pytest.mark.parametrize("command", ["show", "show --logs", "show --json", "report --format html"])
def test_commands_that_read_a_trace_print_only_text(traces, tmp_path, command):
    app = build_app(command.split()[0])
    for trace in traces:
        (file := tmp_path / "trace.json").write_text(trace.model_dump_json())
        done = CliRunner().invoke(app, [*command.split(), str(file)], catch_exceptions=False)
        printed = done.stdout_bytes.decode().rpartition("</style>")[2]
        assert "evil" in printed
        assert not OBEYED.search(printed)
        assert "html" not in command or "<img" not in printed


def test_a_solutions_context_lines_are_no_commands(capsys):
    repair = Repair.model_construct(patch=b"@@ -1,2 +1,2 @@\n ::error::evil\n-a\n+\x1b[2J\n")
    _hand_over([finished().model_copy(update={"repair": repair})], 0, None, as_json=False)
    printed = capsys.readouterr().out
    assert "evil" in printed
    assert not OBEYED.search(printed)


def test_the_log_of_a_failed_image_is_only_text(monkeypatch):
    def fail(_):
        raise EnvironmentFailed("It failed.", "Mend it.", EVERYTHING)

    monkeypatch.setattr(SandboxPool, "containers", fail)
    printed = CliRunner().invoke(build_app("images"), ["images", "build", "base"]).stderr
    assert "evil" in printed
    assert not OBEYED.search(printed)
