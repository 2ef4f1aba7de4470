"""What a trace says about the CI."""

from collections.abc import Iterator

from patchwall.intake.ci import CI_FILE
from patchwall.intake.ci.recipe import UNKNOWN_STEP, Recipe
from patchwall_core.text import counted
from patchwall_core.trace.inputs import Change
from patchwall_core.trace.verdict import Attention

_MOST_NAMED = 3


def on_recipe(recipe: Recipe) -> Iterator[Attention]:
    weighty = [omission for omission in recipe.skipped if omission.why != UNKNOWN_STEP]
    named = "; ".join(map(str, weighty[:_MOST_NAMED]))
    skipped = f"Skipped {counted(len(recipe.skipped), 'part')} of the CI, such as {named}." if named else ""
    if recipe.why_not:
        yield Attention(
            kind="ci_not_followed",
            message=f"Detection alone set the project up. {recipe.why_not} {skipped}".strip(),
        )
    elif skipped:
        yield Attention(kind="ci_skipped", message=f"{skipped} `patchwall doctor` lists all.")


def on_change(change: Change) -> Iterator[Attention]:
    paths = [
        path for file in change.files for path in (file.path, file.old_path) if CI_FILE.fullmatch(path or "")
    ]
    for path in paths[:_MOST_NAMED]:
        message = "The patch changes this CI file. That had no effect on what was run."
        yield Attention(kind="configuration", message=message, path=path)
