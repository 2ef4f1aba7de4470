"""Ways in which people, agents and shells misspell a diff that git wrote."""

import re

HEADER = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def headers(rewrite):
    def header(match):
        return rewrite(*(int(number or 1) for number in match.groups()))

    return lambda patch: HEADER.sub(header, patch)


def recounted(old, new):
    return headers(lambda a, b, c, d: b"@@ -%d,%d +%d,%d @@" % (a, max(b + old, 0), c, max(d + new, 0)))


def without(pattern):
    return lambda patch: re.sub(rb"(?m)^(?:%s).*\n" % pattern, b"", patch)


def prefixed(old, new):
    def rewrite(patch):
        patch = re.sub(rb'(?m)^(--- "?|diff --git "?)a/', rb"\1" + old, patch)
        return re.sub(rb'(?m)^(\+\+\+ "?|diff --git .* "?)b/', rb"\1" + new, patch)

    return rewrite


def coloured(patch):
    colours = {b"+": b"\x1b[32m", b"-": b"\x1b[31m", b"@": b"\x1b[36m", b" ": b""}
    return re.sub(rb"(?m)^.+", lambda m: colours.get(m[0][:1], b"\x1b[1m") + m[0] + b"\x1b[m", patch)


def fenced_apart(patch):
    return b"```diff\n" + re.sub(rb"\n(?=diff --git)", b"\n```\n\nAnd then:\n\n```diff\n", patch) + b"```\n"


plain = without(rb"diff --git |index |new file mode|deleted file mode")

IN_TRANSIT = {
    "crlf": lambda patch: patch.replace(b"\n", b"\r\n"),
    "no final newline": lambda patch: patch[:-1],
    "blank lines after": lambda patch: patch + b"\n\n",
    "byte-order mark": lambda patch: b"\xef\xbb\xbf" + patch,
    "utf-16": lambda patch: patch.decode().replace("\n", "\r\n").encode("utf-16"),
    "big-endian utf-16": lambda patch: ("\ufeff" + patch.decode()).encode("utf-16-be"),
    "colours": coloured,
    "fenced": lambda patch: b"The fix:\n\n```diff\n" + patch + b"```\n\n- Tests pass.\n+1 from me\n",
    "fenced apart": fenced_apart,
    "tags": lambda patch: b"<patch>\n" + patch + b"</patch>\n",
    "prose": lambda patch: b"The fix:\n" + patch + b"\nThat should do it.\n",
    "a list after": lambda patch: patch + b"\n- Mends the sum.\n  And more.\n- Adds a test.\n",
    "indented": lambda patch: re.sub(rb"(?m)^(?=.)", b"    ", patch),
    "quoted": lambda patch: re.sub(rb"(?m)^(?=.)", b"> ", patch),
}
IN_HUNKS = {
    "counts too high": recounted(2, 2),
    "counts one too high": recounted(1, 1),
    "counts too low": recounted(-2, -2),
    "counts uneven": recounted(-1, 1),
    "counts omitted": headers(lambda a, b, c, d: b"@@ -%d +%d @@" % (a, c)),
    "starts wrong": headers(lambda a, b, c, d: b"@@ -%d,%d +%d,%d @@" % (a and a + 500, b, c + 500, d)),
    "bare": headers(lambda *_: b"@@"),
    "dots": headers(lambda *_: b"@@ ... @@"),
    "blank context stripped": lambda patch: re.sub(rb"(?m)^ $", b"", patch),
}
IN_NAMES = {
    "no prefix": prefixed(b"", b""),
    "mnemonic": prefixed(b"i/", b"w/"),
    "folders": prefixed(b"calc-1.0.orig/", b"calc-1.0/"),
    "absolute": prefixed(b"/tmp/one/", b"/tmp/two/"),
    "dot": prefixed(b"./", b"./"),
}
SPELLINGS = IN_TRANSIT | IN_HUNKS | IN_NAMES
