import math

from patchwall_worker.languages.inputs import MOST_INPUTS, Parameter, inputs


def values_of(parameter, constants=(), recorded=()):
    return [each.values[parameter.name] for each in inputs([parameter], constants, recorded)]


def test_a_bound_is_tried_from_both_sides():
    assert {499, 500, 501} <= {*values_of(Parameter("n", [1]), constants=[500])}


def test_numbers_tell_ways_of_rounding_apart():
    found = values_of(Parameter("x"), recorded=[{"x": 1.5}])
    for scale in (1, 10, 100):
        assert any(round(x * scale) != math.floor(x * scale) for x in found)


def test_lists_tell_orders_apart():
    found = values_of(Parameter("items", [[2, 1]]))
    assert [] in found
    assert any(sorted(items) != sorted(items, key=str) for items in found)


def test_a_closed_type_gets_no_other_value():
    assert {*values_of(Parameter("size", ["s", "m"], is_closed=True), constants=["xl"])} == {"s", "m"}


def test_the_inputs_are_bounded_and_always_the_same():
    parameters = [Parameter(name, ["a"]) for name in "abcdef"]
    found = inputs(parameters, list("uvwxyz"), ())
    assert len(found) <= MOST_INPUTS
    assert found == inputs(parameters, list("uvwxyz"), ())
