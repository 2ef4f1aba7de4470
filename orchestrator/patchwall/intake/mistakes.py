"""Says what is wrong with a user's keys and values, in the user's words."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from patchwall_core.errors import UsageError
from patchwall_core.text import one_line

_MOST_SHOWN = 5


def explained(invalid: ValidationError, model: type[BaseModel], origin: str) -> UsageError:
    sentences = []
    for error in invalid.errors()[:_MOST_SHOWN]:
        key = one_line(".".join(map(str, error["loc"])), 100)
        if error["type"] == "extra_forbidden":
            sentences.append(f"there is no key `{key}`. {_suggestion(model, error['loc'])}")
        elif error["type"] == "missing":
            sentences.append(f"`{key}` is missing. Add it.")
        else:
            problem = "it should be a table" if error["type"] == "model_type" else error["msg"]
            problem = problem.removeprefix("Value error, ").replace("Input should", "it should")
            value = "" if isinstance(error["input"], dict) else f" = {one_line(repr(error['input']), 60)}"
            problem = one_line(problem.replace("a valid tuple", "a list"), 300)
            sentences.append(f"`{key}`{value} is not valid: {problem}. Correct it.")
    return UsageError(f"In {origin}, " + " Also, ".join(sentences))


def nested_model(annotation: Any) -> type[BaseModel] | None:
    """The record inside a type such as `tuple[Lens, ...]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(nested_model, get_args(annotation))), None)


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if inner := nested_model(field.annotation):
            yield from _keys(inner, f"{prefix}{name}.")


def _suggestion(model: type[BaseModel], location: Sequence[int | str]) -> str:
    *above, wrong = map(str, location)
    table = model
    for name in above:
        if name in table.model_fields:
            table = nested_model(table.model_fields[name].annotation) or table
    wrong = wrong[:100].lower().replace("-", "_")
    elsewhere = [key for key in _keys(model) if key.rpartition(".")[2] == wrong]
    names = list(table.model_fields)
    close, near = (
        [".".join([*above, n]) for n in get_close_matches(wrong, names, 1, c)] for c in (0.85, 0.6)
    )
    if meant := close or elsewhere or near:
        return "Did you mean " + " or ".join(f"`{key}`" for key in meant[:3]) + "?"
    return f"The keys there are {', '.join(table.model_fields)}."
