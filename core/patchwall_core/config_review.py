"""The [review] keys of patchwall.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from patchwall_core.records import Input, Strings

BUILT_IN_LENSES = {
    "correctness": "logic errors, off-by-one errors, unhandled cases, broken error handling and races",
    "security": "injection, missing authorisation, unsafe handling of input or paths, and exposed data",
    "rollback": (
        "what makes the change hard to undo: lost data, one-way migrations, and changed formats or interfaces"
    ),
}

AnchorMode = Literal["added", "visible", "near"]


class Lens(Input):
    name: str = Field(pattern=r"^[\w-]{1,40}$")
    """Shown with its findings and its vote."""
    prompt: str | None = Field(default=None, min_length=1, max_length=4000)
    """What to look for. The built-in lenses need none."""
    endpoint: str | None = None
    """The name of an endpoint that the operator defines."""
    model: str | None = None
    """A model of that endpoint, in place of its default."""

    @model_validator(mode="after")
    def _has_focus(self) -> Self:
        if self.prompt is None and self.name not in BUILT_IN_LENSES:
            raise ValueError(
                f"the lens {self.name!r} needs a `prompt`; only {', '.join(BUILT_IN_LENSES)} are built in"
            )
        return self

    @property
    def focus(self) -> str:
        return self.prompt or BUILT_IN_LENSES[self.name]


class ReviewConfig(Input):
    enabled: bool = True
    """False skips the review stage."""
    context: int = Field(default=6, ge=0, le=200)
    """Unchanged lines shown around each change."""
    lenses: Strings = tuple(BUILT_IN_LENSES)
    """The built-in lenses to use."""
    lens: tuple[Lens, ...] = Field(default=(), max_length=16)
    """Further lenses, each a [[review.lens]] table. One with a built-in's name replaces it."""
    anchor: AnchorMode = "added"
    """Where a finding may point: added lines, any visible line, or within `within` lines of an added one."""
    within: int = Field(default=3, ge=0, le=200)
    """The distance in lines that `anchor = "near"` allows."""
    per_file: int = Field(default=5, ge=1, le=100)
    """The most findings kept for one file. Lenses that agree on a line count once."""
    output_tokens: int = Field(default=700, ge=16, le=100_000)
    """The longest reply of a lens."""
    private: Strings = ()
    """Further patterns of files to keep out of every prompt, the generator's included."""

    @model_validator(mode="after")
    def _lenses_exist(self) -> Self:
        defined = [lens.name for lens in self.lens]
        if unknown := [name for name in self.lenses if name not in (*BUILT_IN_LENSES, *defined)]:
            raise ValueError(
                f"there is no lens {unknown[0]!r}; use {', '.join(BUILT_IN_LENSES)}, "
                "or define it in a [[review.lens]] table"
            )
        if len(set(defined)) < len(defined):
            raise ValueError("two lenses have the same name; each needs its own, since it has one vote")
        if not (self.lenses or defined):
            raise ValueError("no lens is left; to do without review, set `enabled = false`")
        return self

    def all_lenses(self) -> list[Lens]:
        own = {lens.name: lens for lens in self.lens}
        return [own.get(name) or Lens(name=name) for name in dict.fromkeys([*self.lenses, *own])]
