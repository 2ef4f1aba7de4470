"""Templates. Whatever they print is escaped, spelt out and bounded, so no template can forget to."""

import re
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from patchwall_core.judging.objections import objection
from patchwall_core.summary import advice, lines_run, mutants_killed
from patchwall_core.text import bounded, counted, one_line, printable, short_name
from patchwall_core.version import VERSION

ROOT = "/ui"
_TEXT_CHARACTERS, _LOG_CHARACTERS = 4_000, 20_000


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def static_text(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def compact(number: float) -> str:
    for suffix, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size:
            return f"{round(number / size, 1):g}{suffix}"
    return f"{round(number, 2):g}"


def percent(part: float, whole: float) -> str:
    """A length in SVG. The policy allows no inline styles, so bars are drawn with attributes."""
    return f"{min(100, 100 * part / whole) if whole else 0:.2f}%"


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds < 120:
        return "just now" if seconds < 60 else "1 min ago"
    return f"{duration(seconds)} ago"


def _short_path(name: str) -> str:
    """A patch's file with as many of its folders as fit a phone. Any other name stays whole."""
    if not (found := re.fullmatch(r"\S*/([^\s/]+)", name[:_TEXT_CHARACTERS])):
        return name
    return short_name(name, max(30, len(found[1]) + 2))


def _inert(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(bounded(value, _TEXT_CHARACTERS))
    return value


def _log(text: str) -> Markup:
    return escape(printable(bounded(text, _LOG_CHARACTERS)))


def _prose(text: str) -> Markup:
    """Our messages put code in backticks. The text is escaped first, so `code` is all it can become."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(_inert(text)))))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_inert,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(root=ROOT, version=VERSION, percent=percent)
    environment.filters.update(
        advice=advice,
        ago=_ago,
        compact=compact,
        counted=counted,
        duration=duration,
        lines_run=lines_run,
        log=_log,
        mutants_killed=mutants_killed,
        number="{:,}".format,
        objection=objection,
        one_line=one_line,
        prose=_prose,
        short_path=_short_path,
        short_repo=lambda repo: repo.rstrip("/").rpartition("/")[2],
        utc=lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
        words=lambda name: name.replace("_", " "),
    )
    return environment
