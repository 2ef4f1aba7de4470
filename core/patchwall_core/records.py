"""The base classes of everything that is stored or sent."""

import ast
import inspect
import textwrap
from functools import cache
from itertools import pairwise
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler

from patchwall_core.text import storable


def _as_text(value: object) -> object:
    """A large map has a quarter of a million strings, and `isprintable` is the quickest look at one."""
    return storable(value) if isinstance(value, str) and not value.isprintable() else value


Text = Annotated[str, BeforeValidator(_as_text)]
"""A string from a patch, a repository, a log or a model, made safe for JSON and for the database."""
Strings = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
"""A list that a user may also write as its one string."""


class Record(BaseModel):
    """Written by us. Unknown keys are ignored, so that a reader can be older than the writer."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        for name, field in handler.resolve_ref_schema(schema).get("properties", {}).items():
            if description := descriptions(cls).get(name):
                field["description"] = description
        return schema


class Input(Record):
    """Written by a user. An unknown key is a mistake to report."""

    model_config = ConfigDict(extra="forbid")


@cache
def descriptions(record: type[Record]) -> dict[str, str]:
    """The docstrings under its fields. pydantic would read them on import, which slows every command."""
    found = {}
    for owner in reversed(record.__mro__[: record.__mro__.index(Record)]):
        definition = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = inspect.cleandoc(text)
    return found
