"""The tables of the benchmark."""

from collections import Counter
from collections.abc import Iterator
from statistics import mean
from typing import Any

Row = dict[str, Any]
COLUMNS = ("verified", "unproven", "claim_unmet", "rejected", "error")
_BEST_FIRST = ("verified", "unproven", "claim_unmet", "error", "rejected")


def column_of(trace: Row) -> str:
    verdict = trace["verdict"]
    return str(verdict["reason"] if verdict["reason"] == "claim_unmet" else verdict["outcome"])


def picks(result: Row) -> dict[str, float]:
    """The chance of a right patch, by each way of picking one."""
    right = {trace["id"]: result["right"][trace["name"]] for trace in result["traces"]}
    places = {trace["id"]: _BEST_FIRST.index(column_of(trace)) for trace in result["traces"]}
    return {
        "random": mean(right.values()),
        "verdict": mean(right[name] for name, place in places.items() if place == min(places.values())),
        "compare": float(bool(result["ranked"]) and right[result["ranked"][0]["id"]]),
        "best": float(any(right.values())),
    }


def tables(results: list[Row]) -> Iterator[str]:
    total: Counter[tuple[bool, str]] = Counter()
    yield f"| Task | Right: {', '.join(COLUMNS)} | Wrong: the same | First pick |\n|---|---|---|---|"
    for result in results:
        own = Counter((result["right"][trace["name"]], column_of(trace)) for trace in result["traces"])
        total += own
        cells = (", ".join(str(own[right, column]) for column in COLUMNS) for right in (True, False))
        first = "" if not result["ranked"] else "right" if picks(result)["compare"] else "wrong"
        yield f"| {result['task'].partition('__')[2]} | {' | '.join(cells)} | {first} |"
    yield f"\n| | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}"
    for right, name in ((True, "Right"), (False, "Wrong")):
        counts = [total[right, column] for column in COLUMNS]
        yield f"| {name} ({sum(counts)}) | {' | '.join(map(str, counts))} |"
    if not all(result["ranked"] for result in results):
        return
    chances = {way: mean(picks(result)[way] for result in results) for way in picks(results[0])}
    yield "\nA right patch is picked: " + ", ".join(f"{way} {share:.0%}" for way, share in chances.items())
    if gap := chances["best"] - chances["random"]:
        yield f"The first pick closes {(chances['compare'] - chances['random']) / gap:.0%} of the gap."
    seconds = (sum(result["seconds"][step] for result in results) for step in ("verify", "compare"))
    yield "Verifying took {:.0f} s, and comparing {:.0f} s more.".format(*seconds)
