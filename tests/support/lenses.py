"""Scripts for the lenses of a review."""

import json
import re


def lens_of(request):
    """None for a request that is not a review."""
    named = re.search(r"one lens, ([\w-]+):", request.text)
    return named and named[1]


def remark(file, line, evidence, claim="It is wrong.", severity="high"):
    return {
        "file": file,
        "line": line,
        "severity": severity,
        "claim": claim,
        "evidence": evidence,
        "confidence": 0.8,
    }


def by_lens(**replies):
    """Each lens's reply is a list of remarks, or whatever the server should send. The rest find nothing."""

    def script(request):
        reply = replies.get(lens_of(request), [])
        return json.dumps({"findings": reply}) if isinstance(reply, list) else reply

    return script
