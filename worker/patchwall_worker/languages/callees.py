"""Functions as the behaviour stage sees them, and the calls that it makes of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from patchwall_core.tree import Tree
from patchwall_worker.languages.inputs import Parameter, Values
from patchwall_worker.languages.uses import Uses

READS, SETS = "__getattribute__", "__setattr__"
"""The methods by which a property is read and set."""
STEPS = "__steps__"
"""In place of a method's name. Each line of the arguments is then an expression on the object, `it`."""
SETTER = "="
"""It ends the name of a setter, which its getter shares."""
Names = tuple[str, ...]
"""A function's name, after that of its class if it has one."""
Records = Mapping[tuple[str, Names], Sequence[Values]]


@dataclass(frozen=True)
class Function:
    lines: range
    parameters: Sequence[Parameter]
    constants: Sequence[Any]
    words: frozenset[str]
    """The names that it uses."""
    kind: Literal["function", "method", "property", "constructor", "other"] = "function"
    """A `method` or a `property` needs an object, and a `constructor` is called through its class. One of
    the kind `other`, such as an operator, is never called directly."""
    stores: bool = False
    """It assigns to an attribute."""
    read_uses: Callable[[dict[str, Uses]], None] = field(default=lambda uses: None, compare=False)
    """Adds what it does with each of its parameters."""


class Call(NamedTuple):
    owner: str
    """The expression that gives the object or the class. Empty for a function."""
    name: str
    arguments: str

    def __str__(self) -> str:
        if self.name == READS:
            return f"{self.owner}.{self.arguments[1:-1]}"
        if self.name == STEPS:
            return "; ".join([f"it = {self.owner}", *self.arguments.split("\n")])
        if self.name == SETS:
            name, _, value = self.arguments.partition(", ")
            return f"{self.owner}.{name[1:-1]} = {value}"
        return f"{self.owner}{'.' * bool(self.owner)}{self.name}({self.arguments})"


@dataclass(frozen=True)
class Callee:
    path: str
    names: Names
    function: Function
    """As the patch has it."""
    is_edited: bool
    calls: Mapping[Call, str]
    """Each with its guess at the arguments' types."""
    suggested: frozenset[str] = frozenset()
    """The arguments that a model has named."""


class Witnessed(NamedTuple):
    """A call that a test has made."""

    path: str
    names: Names
    test: str
    turn: int
    """Among the test's calls of this function."""
    arguments: str


class Turn(NamedTuple):
    """One run of all calls."""

    tree: Tree
    is_measured: bool = False
    """Each result comes with the lines of the edited files that the call ran."""
    seeks_chance: bool = False
    """It has other hashes, and a function with few calls gets each of them several times."""
    under_test: bool = False
    """The process has the signs of a test runner that code could look for."""
    explains: bool = False
    """An error comes with its message, and with the function that raised it."""
