"""TypeScript's configuration files."""

import re
from typing import Any

from patchwall_worker.runners.tally import json_object

_STRING = r'("(?:\\.|[^"\\\n])*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")


def parse_tsconfig(text: str) -> dict[str, Any]:
    """JSON with comments and trailing commas. Empty if it is not valid."""
    return json_object(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
