"""Writes lists of arguments, and remembers what each holds so that it can be varied or cut down."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Protocol

from patchwall_core.tree import Tree
from patchwall_worker.languages.callees import Function, Names, Records
from patchwall_worker.languages.inputs import KEYWORDS, Input, Parameter, Values, inputs
from patchwall_worker.languages.samples import USUAL, Source, filled
from patchwall_worker.languages.shrinking import smaller_inputs
from patchwall_worker.languages.uses import Uses
from patchwall_worker.languages.varying import Variation

MOST_INSTANCES, _MOST_HELPERS, _MOST_FILLED = 60, 10, 4


class Writer(Protocol):
    """What `Calling` knows of the language and the trees."""

    constructor: ClassVar[str]
    new: ClassVar[str]
    callbacks: ClassVar[Sequence[Source]]
    sees_state: bool
    base: Tree
    patched: Tree
    files: dict[str, tuple[Mapping[Names, Function], Mapping[Names, Function]]]

    def arguments(self, parameters: Sequence[Parameter], values: Values) -> str | None: ...

    def shown(self, code: str) -> str: ...


class Arguments:
    def __init__(self, writer: Writer, records: Records) -> None:
        self._writer, self._records = writer, records
        self._values: dict[tuple[str, Names, str], Values] = {}
        self._variations: dict[tuple[str, Names], Variation] = {}
        self._named = cache(lambda path: _names_in(writer.base.text(path) + writer.patched.text(path)))

    def without_objects(self) -> "Arguments":
        """It shares what has been written."""
        found = copy(self)
        found._records = {key: list(map(self._plain, own)) for key, own in self._records.items()}
        return found

    def written(
        self, path: str, names: Names, more: Sequence[Any] | None = None, further: int = 0
    ) -> dict[str, str]:
        """Each with its guess at the types."""
        if not any(names in functions for functions in self._writer.files[path]):
            return {"": ""}  # A class without a constructor.
        found = self.inputs(path, names, more)
        found += self._variations[path, names].further(found, further) if found else []
        pairs = ((self.noted(path, names, each.values), each.guess) for each in found)
        return {arguments: guess for arguments, guess in pairs if arguments is not None}

    def inputs(self, path: str, names: Names, more: Sequence[Any] | None = None) -> list[Input]:
        """`more` are the constants of the function that will be given these objects."""
        old, new = (functions.get(names) for functions in self._writer.files[path])
        if not (old and new) or (renamed := _old_names(old.parameters, new.parameters)) is None:
            return []
        calls = self._records.get((path, names), ())
        recorded = [{renamed[k]: v for k, v in call.items() if k in renamed} for call in calls]
        constants = [*(more or ()), *new.constants, *old.constants, *self._constants_near(path, names)]
        parameters = self._by_their_uses(old, new, renamed)
        recorded = [*self._with_optional_fields(path, parameters, recorded), *recorded]
        if more is None:
            parameters = [self._with_instances(path, each, constants) for each in parameters]
        beside = (call for key, own in self._records.items() if key[0] == path for call in own)
        namesakes = {
            name: value for call in beside for name, value in call.items() if self._writer.sees_state
        }
        found, plain = inputs(parameters, constants, recorded, namesakes), list(map(self._plain, recorded))
        # A recorded object may not load.
        if {name for call in recorded for name in call} != {name for call in plain for name in call}:
            found += inputs(parameters, constants, plain)
        if (path, names) not in self._variations:
            fields = _names_in(repr([each.samples for each in parameters])) - {*USUAL[str]}
            self._variations[path, names] = Variation(
                parameters, constants, plain, self._named(path) | fields
            )
        return found

    def varied(self, path: str, names: Names, arguments: str, *, is_bold: bool) -> str:
        """If `is_bold`, numbers may grow so large that the call hangs."""
        if (values := self._values.get((path, names, arguments))) is None:
            return arguments
        variation = self._variations[path, names]
        variation.mutator.is_bold = is_bold
        found = self.noted(path, names, variation.of(values))
        return arguments if found is None else found

    def smaller(self, path: str, names: Names, arguments: str) -> list[str]:
        if (values := self._values.get((path, names, arguments))) is None:
            return []
        parameters = self._writer.files[path][0][names].parameters
        written = dict.fromkeys(self.noted(path, names, each) for each in smaller_inputs(parameters, values))
        return [each for each in written if each is not None and len(each) < len(arguments)]

    def with_each_as(self, path: str, names: Names, arguments: str, value: object, kind: type) -> list[str]:
        """Each list has that value in the place of one argument of that kind."""
        values = self._values.get((path, names, arguments), {})
        places = (name for name, old in values.items() if name != KEYWORDS and isinstance(old, kind))
        written = (self.noted(path, names, {**values, name: value}) for name in places)
        return [each for each in written if each is not None]

    def noted(self, path: str, names: Names, values: Values) -> str | None:
        if (
            text := self._writer.arguments(self._writer.files[path][0][names].parameters, values)
        ) is not None:
            self._values[path, names, text] = values
        return text

    def _plain(self, call: Values) -> Values:
        return {name: value for name, value in call.items() if self._writer.shown(repr(value)) == repr(value)}

    def _constants_near(self, path: str, names: Names) -> list[Any]:
        """Those of its class's other methods, and of the functions that it uses, at any remove."""
        functions = {**self._writer.files[path][0], **self._writer.files[path][1]}
        near = [names, *(each for each in functions if names[1:] and each[0] == names[0] and each != names)]
        for place in range(_MOST_HELPERS):
            words = functions[near[place]].words if place < len(near) else ()
            near += [each for each in functions if each[-1] in words and each not in near]
        return [constant for each in near[1 : _MOST_HELPERS + 1] for constant in functions[each].constants]

    def _by_their_uses(self, old: Function, new: Function, renamed: Mapping[str, str]) -> list[Parameter]:
        """Both versions take the same types, and the new one may show more of them."""
        if all(each.samples is not None for each in old.parameters):
            return list(old.parameters)
        uses = {each.name: Uses() for each in old.parameters}
        new.read_uses({now: uses[then] for now, then in renamed.items() if then in uses})
        for each in uses.values():
            each.forget("absent")  # That the patch allows for it does not show that anyone passes it.
        old.read_uses(uses)
        return [
            replace(
                each, likely=uses[each.name].likely(self._writer.callbacks), is_loose=uses[each.name].is_tree
            )
            if each.samples is None
            else each
            for each in old.parameters
        ]

    def _with_optional_fields(
        self, path: str, parameters: Sequence[Parameter], recorded: Sequence[Values]
    ) -> list[dict[str, Any]]:
        """Tests leave out fields that the old code reads, and no type tells of those."""
        one, other = ({each.name: each.likely[at] for each in parameters if each.likely} for at in (0, -1))
        names = _names_in(self._writer.base.text(path)) if one and recorded else ()
        fuller = (
            {name: filled(value, one.get(name), other.get(name), names) for name, value in call.items()}
            for call in recorded[-_MOST_FILLED:]
        )
        return [call for call in fuller if call not in recorded]

    def _with_instances(self, path: str, parameter: Parameter, constants: Sequence[Any]) -> Parameter:
        names, maker = (parameter.declared, self._writer.constructor), self._writer.new + parameter.declared
        if parameter.samples or names not in self._writer.files[path][0]:
            return parameter
        made = [a for a, guess in self.written(path, names, constants).items() if not guess][:MOST_INSTANCES]
        return replace(parameter, samples=[Source(f"{maker}({each})") for each in made])


def _names_in(text: str) -> set[str]:
    return {*re.findall(r"\w+", text), *re.findall(r"""(?<=["'])[^"'\n]+(?=["'])""", text)}


def _old_names(old: Sequence[Parameter], new: Sequence[Parameter]) -> dict[str, str] | None:
    """By the new ones. None if the same arguments no longer mean the same."""
    before, after = ([each for each in own if each.name != KEYWORDS] for own in (old, new))
    renamed = {now.name: then.name for then, now in zip(before, after, strict=False)}
    is_reordered = any(then != now and now in renamed.values() for now, then in renamed.items())
    loses = len(after) < len(before) or len(new) - len(after) < len(old) - len(before)
    if loses or is_reordered or not all(each.is_optional for each in after[len(before) :]):
        return None
    return renamed | {KEYWORDS: KEYWORDS}
