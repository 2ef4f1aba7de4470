"""Writes the key tables of docs/configuration.md from the models. Run it after changing a key."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from patchwall.intake.mistakes import nested_model
from patchwall_core.config import Config
from patchwall_core.records import descriptions

PAGE = Path(__file__).parents[2] / "docs/configuration.md"
MARK = "-->\n"


def tables(model=Config, name="", heading="Top level"):
    """Each table's heading, with its fields that are no tables themselves and their meanings."""
    inner = {key: nested_model(field.annotation) for key, field in model.model_fields.items()}
    meanings = {key: " ".join(descriptions(model).get(key, "").split()) for key in inner}
    if plain := {key: (field, meanings[key]) for key, field in model.model_fields.items() if not inner[key]}:
        yield heading, plain
    for key, table in inner.items():
        if table:
            field = model.model_fields[key]
            form = {tuple: "[[{}]]", dict: "[{}.NAME]"}.get(get_origin(field.annotation), "[{}]")
            about = f"\n\n{meanings[key]}" if meanings[key] else ""
            yield from tables(table, f"{name}{key}.", f"`{form.format(name + key)}`{about}")


def row(key, field, meaning):
    default = (
        "required" if field.is_required() else "" if field.default is None else json.dumps(field.default)
    )
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [f"`{value}`" for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
    meaning += f" One of {', '.join(choices)}." if choices else ""
    return f"| `{key}` | {default if default in ('', 'required') else f'`{default}`'} | {meaning.strip()} |\n"


def page():
    text = PAGE.read_text().partition(MARK)[0] + MARK
    for heading, fields in tables():
        text += f"\n### {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        text += "".join(row(key, *described) for key, described in fields.items())
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
