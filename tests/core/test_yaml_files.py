import pytest

from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, Reference, read_yaml

SAMPLE = "on: push\nversions: [3.10, '']\nports:\n  - 22:22\nnothing:\nrun: |\n  one\n  two\n"


def read(content):
    return read_yaml(Tree.of({"ci.yml": content}), "ci.yml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_scalars_keep_their_spelling_and_know_their_line(encoding, line_end):
    found = read(SAMPLE.replace("\n", line_end).encode(encoding))
    assert found == {
        "on": "push",
        "versions": ["3.10", ""],
        "ports": ["22:22"],
        "nothing": None,
        "run": "one\ntwo\n",
    }
    assert (found["ports"][0].path, found["ports"][0].line, found["run"].line) == ("ci.yml", 4, 7)


def test_merges_and_references():
    found = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: !reference [a, x]\n")
    assert found["c"] == {"x": "3", "y": "1", "z": "2"}
    assert isinstance(found["d"], Reference)


def chain(link, length):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {link.format(f'*a{n}')}\n" for n in range(length))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("a: " + "x" * 600_000, "larger than 512 KiB", id="huge"),
        pytest.param("a: &a [*a]", "recursive", id="recursive"),
        pytest.param(chain("[{0}, {0}, {0}, {0}]", 30), "more than 200,000 values", id="aliases"),
        pytest.param(f"a: &a {'x' * 200_000}\nb: [{'*a,' * 1000}]", "more than 200,000", id="long aliases"),
        pytest.param("a: " + "[" * 100_000, "nest", id="deep"),
        pytest.param(chain("[{0}]", 60), "nested more than 50 deep", id="deep through aliases"),
        pytest.param("a:\n  b: 1\n c: 2\n", "at line 3", id="invalid"),
    ],
)
def test_what_is_invalid_or_past_a_limit_is_refused(content, cause):
    with pytest.raises(BadYaml, match=f"ci.yml cannot be read: .*{cause}"):
        read(content)
