"""Which changes are edits of old code, and which only add to it."""

import pytest

from patchwall_worker.observing.edits import edits_in


@pytest.mark.parametrize("name", ["#move", "$move"])
def test_a_change_to_a_method_with_a_sign_in_its_name_is_no_addition(name):
    old = f"class Wheel {{\n  {name}(step) {{\n    return step + 1;\n  }}\n}}\n".encode()
    [edit] = edits_in("a.js", old, old.replace(b"+ 1", b"- 1"))
    assert (edit.adds, edit.names) == (False, ("Wheel", name))


def test_a_new_private_method_is_an_addition():
    [edit] = edits_in("a.js", b"class Wheel {\n}\n", b"class Wheel {\n  #move() {}\n}\n")
    assert edit.adds
