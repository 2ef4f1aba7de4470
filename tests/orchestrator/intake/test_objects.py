from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patchwall_core.errors import Fault
from patchwall_core.objects import ObjectStore
from patchwall_core.tree import LINK, Tree
from tests.support.repos import git


@pytest.fixture
def stores(tmp_path):
    with closing(ObjectStore(tmp_path / "one")) as one, closing(ObjectStore(tmp_path / "two")) as two:
        yield one, two


def many(count):
    return Tree.of({f"d{n % 7}/\udce9 {n}": f"{n}\n" * n for n in range(count)}).with_files({"l": "d0"}, LINK)


@pytest.mark.parametrize("count", [3, 300])
def test_a_tree_travels_whole_and_git_agrees(count, stores):
    one, two = stores
    tree = many(count)
    assert not one.has(tree.id)
    assert one.write(tree) == tree.id
    two.unpack(one.pack(tree.id))
    assert two.tree(tree.id).entries == tree.entries
    assert all(two.tree(tree.id).read(path) == tree.read(path) for path in tree)
    git(two.path, "fsck", "--strict", tree.id)


def test_a_patched_tree_travels_as_its_difference(stores):
    one, two = stores
    base = many(300)
    patched = base.with_files({"d1/new": "new"})
    two.unpack(one.pack(one.write(base)))
    pack = b"".join(one.pack(one.write(patched), without=base.id))
    assert int.from_bytes(pack[8:12]) == 3
    two.unpack([pack])
    assert two.tree(patched.id).read("d1/new") == b"new"


@pytest.mark.parametrize("count", [30, 300])
def test_half_a_pack_leaves_no_tree(count, stores):
    one, two = stores
    pack = b"".join(one.pack(tree_id := one.write(many(count))))
    with pytest.raises(Fault):
        two.unpack([pack[: len(pack) // 2]])
    assert not two.has(tree_id)


@pytest.mark.parametrize("name", ["0" * 40, "HEAD", "a\nb"])
def test_an_unknown_tree_is_a_fault(name, stores):
    assert not stores[0].has(name)
    with pytest.raises(Fault, match="is not in"):
        stores[0].tree(name)


def test_threads_share_a_store_even_while_it_is_closed(stores):
    store = stores[0]

    def round_trip(number):
        tree_id = store.write(Tree.of({"f": str(number), "same": "same"}))
        if number % 10 == 0:
            store.close()
        return store.tree(tree_id).read("f").decode()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(round_trip, range(40))) == list(map(str, range(40)))


@pytest.mark.parametrize("content", [b"100644 cut\0short", b"mode name\0" + b"1" * 20, b"no row"])
def test_a_damaged_folder_is_a_fault(content, stores):
    name = git(stores[0].path, "hash-object", "-w", "-t", "tree", "--literally", "--stdin", stdin=content)
    with pytest.raises(Fault, match="damaged"):
        stores[0].tree(name.decode().strip())
