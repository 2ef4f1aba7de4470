"""Each tree is compared with what a real `git clone` of it writes."""

import pytest

from patchwall_core.checkout import Checkout
from patchwall_core.tree import LINK, Tree
from tests.support.repos import git, make_repo

FILES = {
    "a.csv": b"a\nb\n",
    "mixed.csv": b"a\r\nb\n",
    "image.csv": b"\0\n\1\n",
    "version.txt": "$Id$ é\n".encode(),
    "deep/my é.csv": b"a\n",
    "deep/er/\udce9\t.csv": b"a\n",
}
RULES = [
    {".gitattributes": "*.csv text eol=crlf\n"},
    {".gitattributes": "* text=auto eol=crlf\r\n"},
    {".gitattributes": "* eol=crlf\nimage.csv binary\n", "deep/.gitattributes": "er/* eol=lf\n"},
    {".gitattributes": '[attr]windows text eol=crlf\n"deep/my é.csv" windows\n'},
    {".gitattributes": "*.txt ident\n"},
    {".gitattributes": "*.txt ident eol=crlf working-tree-encoding=UTF-16LE-BOM\n"},
    {".gitattributes": "*.txt working-tree-encoding=ISO-8859-1\n"},
    {"deep/.gitattributes": "*.csv eol=crlf\n"},
    {".gitattributes": "* text=auto\n# eol=crlf\n"},
]


def cloned(folder, files):
    repo = make_repo(folder / "repo", {"unrelated": ""})
    for path, content in files.items():
        content = content.encode() if isinstance(content, str) else content
        blob = git(repo, "hash-object", "-w", "--stdin", stdin=content).decode().strip()
        git(repo, "update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    git(repo, "commit", "-qm", "As they are")
    git(folder, "clone", "-q", "repo", "clone")
    return {path: (folder / "clone" / path).read_bytes() for path in files}


def contents(tree):
    return {path: tree.read(path) for path in tree}


def test_files_are_as_git_writes_them_while_rules_and_files_change(tmp_path):
    checkout = Checkout()
    for number, rules in enumerate(RULES):
        for step, more in enumerate([{}, {"a.csv": b"changed\n", "new.csv": b"new\n"}, {}]):
            files = FILES | rules | more
            expected = cloned(tmp_path / f"{number}-{step}", files)
            assert contents(checkout.of(Tree.of(files))) == expected, rules


def test_neither_filters_nor_the_hosts_attributes_apply(tmp_path, monkeypatch):
    (tmp_path / ".config/git").mkdir(parents=True)
    (tmp_path / ".config/git/attributes").write_text("* ident\n")
    (tmp_path / ".gitconfig").write_text('[filter "loud"]\nsmudge = tr a-z A-Z\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    tree = Tree.of({".gitattributes": "*.txt eol=crlf filter=loud\n", "a.txt": "$Id$ a\n"})
    assert Checkout().of(tree).read("a.txt") == b"$Id$ a\r\n"


@pytest.mark.parametrize(("own", "expected"), [(None, b"a\n"), ("*.csv eol=crlf\n", b"a\r\n")])
def test_a_submodule_follows_only_its_own_rules(own, expected):
    modules = '[submodule "lib"]\n\tpath = vendor/lib\n'
    tree = Tree.of({".gitattributes": "* eol=crlf\n", ".gitmodules": modules, "vendor/lib/a.csv": "a\n"})
    written = Checkout().of(tree.with_files({"vendor/lib/.gitattributes": own, "b.csv": "b\n"}))
    assert (written.read("vendor/lib/a.csv"), written.read("b.csv")) == (expected, b"b\r\n")
    assert written.text("vendor/lib/.gitattributes") == (own or "")


def test_a_link_stays_a_link():
    tree = Tree.of({".gitattributes": "* ident\n"}).with_files({"link": "$Id$"}, LINK)
    assert Checkout().of(tree).entries == tree.entries
