"""Finds the files of a unified diff among whatever surrounds them."""

import re

from patchwall_core.diff.hunks import HunkReader, starts_file
from patchwall_core.diff.limits import MAX_FILES, MAX_PATH_BYTES, too_large
from patchwall_core.diff.quoting import QUOTED, unquoted
from patchwall_core.diff.sections import BinaryHunk, Repairs, Section, malformed
from patchwall_core.text import one_line
from patchwall_core.tree import EXECUTABLE, FILE, LINK, SUBMODULE

_EXTENDED = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.*)"
)
_STAMP = re.compile(rb"(?<! ) ++(?=\d{4}-\d\d-\d\d \d\d:\d\d|\w{3} \w{3} [ \d]\d \d\d:\d\d)")
_EPOCH = re.compile(rb"(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)?(?: |$)|Thu Jan  1 00:00:00 1970")
_STUB = re.compile(rb"(?:Binary files|Files) ((?>.+? and ))(.+) differ\r?$")
_OTHER_FORMATS = {
    re.compile(rb"diff --(?:cc|combined) |@@@ -\d+(?:,\d+)? -"): "the combined diff of a merge",
    re.compile(rb"\*\*\* \d+(?:,\d+)? \*\*\*\*\s*$"): "a context diff (`diff -c`)",
    re.compile(rb"\d+(?:,\d+)?[acd]\d+(?:,\d+)?\s*$"): "a diff without file names (`diff` without -u)",
    re.compile(rb"<<<<<<< SEARCH"): "a SEARCH/REPLACE block",
    re.compile(rb"Submodule \S+ [0-9a-f]+\.\.+[0-9a-f]+"): "the summary of a submodule's change",
}
_NO_FILE = ("/dev/null", "a/dev/null", "b/dev/null", "dev/null", "NUL", "nul")


def parse_unified(lines: list[bytes], repairs: Repairs) -> list[Section]:
    return _Parser(lines, repairs).parse()


class _Parser:
    def __init__(self, lines: list[bytes], repairs: Repairs) -> None:
        self._lines, self._repairs, self._at = lines, repairs, 0
        self._sections: list[Section] = []
        self._in_diff_fence = False

    @property
    def _line(self) -> bytes:
        return self._lines[self._at] if self._at < len(self._lines) else b""

    def parse(self) -> list[Section]:
        while line := self._line:
            if line.startswith(b"diff --git "):
                self._git_file()
            elif starts_file(self._lines, self._at):
                self._plain_file()
            elif line.startswith(b"@@") and not line.startswith(b"@@@"):
                self._hunk()
            else:
                self._other(line)
                self._at += 1
            if len(self._sections) > MAX_FILES:
                raise too_large(f"The patch changes more than the limit of {MAX_FILES:,} files.")
        for section in self._sections:
            if section.action == "edit" and not (section.hunks or section.binary or section.mode):
                raise malformed(f"The patch names {one_line(section.new)} and holds no change for it.")
        return self._sections

    def _other(self, line: bytes) -> None:
        if stub := _STUB.match(line):
            name = unquoted(stub[1].removesuffix(b" and ") if stub[2] == b"/dev/null" else stub[2])
            raise malformed(
                f"The patch says that the binary file {one_line(name)} differs, but lacks its data."
            )
        for pattern, name in _OTHER_FORMATS.items():
            if pattern.match(line):
                raise malformed(f"The patch holds {name}, which cannot be applied exactly.")
        if line.startswith((b"```", b"~~~")):
            self._in_diff_fence = line.strip(b"`~ \r\n") in (b"diff", b"patch", b"udiff")
            self._repairs.add("Ignored text around the diff.")
        elif line.startswith((b"+", b"-")) and self._in_diff_fence and line.strip(b"- \r\n"):
            raise malformed(f"The line `{one_line(line.decode(errors='replace'), 60)}` belongs to no hunk.")
        elif line.startswith(b"Only in "):
            self._repairs.add(
                "Ignored `Only in` lines: those files are not in the patch (`diff -N` adds them)."
            )
        elif line.strip() and not line.startswith((b"diff ", b"Index: ", b"====", b"index ")):
            self._repairs.add("Ignored text around the diff.")

    def _hunk(self) -> None:
        if not self._sections or self._sections[-1].binary:
            raise malformed("A hunk comes without the `---` and `+++` lines that name its file.")
        reader = HunkReader(self._lines, self._at, self._repairs)
        self._sections[-1].hunks.append(reader.read())
        self._at = reader.end

    def _plain_file(self) -> None:
        self._sections.append(Section("", ""))
        self._names(self._sections[-1])

    def _names(self, section: Section) -> None:
        old, new = (_dated_name(line[4:]) for line in self._lines[self._at : self._at + 2])
        self._at += 2
        if section.action not in ("rename", "copy"):
            section.old = old[0] if old[0] not in _NO_FILE else section.old or new[0]
            section.new = new[0] if new[0] not in _NO_FILE else section.new or old[0]
            if old[1] != new[1]:
                section.action = "create" if old[1] else "delete"
        if self._line.startswith((b" ", b"+", b"-")) and not starts_file(self._lines, self._at):
            self._hunk()

    def _git_file(self) -> None:
        section = Section(*_git_names(_header_text(self._line[len(b"diff --git ") :])), from_git=True)
        self._sections.append(section)
        self._at += 1
        while header := _EXTENDED.match(self._line):
            _extend(section, header[1].decode(), _header_text(header[2]))
            self._at += 1
        if starts_file(self._lines, self._at) and self._names_this(section):
            self._names(section)
        elif self._line.startswith(b"GIT binary patch"):
            self._at += 1
            section.binary = self._binary_hunk(section)
            if self._line.startswith((b"literal ", b"delta ")):
                self._binary_hunk(section)  # the way back

    def _names_this(self, section: Section) -> bool:
        """False where a plain diff of another file follows a change that has no hunks."""
        if section.action == "edit" and not section.mode:
            return True
        names = {_dated_name(line[4:])[0].rpartition("/")[2] for line in self._lines[self._at : self._at + 2]}
        return not names.isdisjoint(name.rpartition("/")[2] for name in (section.old, section.new))

    def _binary_hunk(self, section: Section) -> BinaryHunk:
        if not (header := re.match(rb"(literal|delta) (\d{1,15})\s*$", self._line)):
            raise malformed(f"The binary data for {one_line(section.new)} is damaged or cut short.")
        hunk = BinaryHunk(header[1] == b"delta", int(header[2]), [])
        self._at += 1
        while re.fullmatch(rb"[A-Za-z](?:\S{5})+", row := self._line.strip()):
            hunk.lines.append(row)
            self._at += 1
        self._at += not self._line.strip()
        return hunk


def _header_text(text: bytes) -> bytes:
    if len(text) > 8 * MAX_PATH_BYTES + 100:
        raise malformed(f"A path in the patch is longer than the limit of {MAX_PATH_BYTES:,} bytes.")
    return text.rstrip(b"\r\n")


def _dated_name(text: bytes) -> tuple[str, bool]:
    """The name on a `---` or `+++` line, and whether the line says that there is no such file."""
    text = _header_text(text)
    name, tab, stamp = text.partition(b"\t")
    if not tab:
        name, stamp, *_ = [*_STAMP.split(text.strip(), maxsplit=1), b""]
    path = unquoted(name)
    return path, path in _NO_FILE or bool(_EPOCH.match(stamp)) or stamp == b"(nonexistent)"


def _git_names(text: bytes) -> tuple[str, str]:
    if found := re.fullmatch(rb'(%s|[^"]+) (%s)|(%s) (.+)' % (QUOTED, QUOTED, QUOTED), text):
        return unquoted(found[1] or found[3]), unquoted(found[2] or found[4])
    # Names may hold spaces. Where the two differ, later lines give them.
    spaces = [at for at, byte in enumerate(text) if byte == 0x20][:200] or [len(text)]
    pairs = [(text[:at], text[at + 1 :]) for at in spaces]
    same = (p for p in pairs if p[0] == p[1] or p[0].partition(b"/")[2] == (p[1].partition(b"/")[2] or None))
    old, new = next(same, next((pair for pair in pairs if pair[1].startswith(b"b/")), pairs[0]))
    return unquoted(old), unquoted(new or old)


def _extend(section: Section, key: str, value: bytes) -> None:
    if key == "index":
        if ids := re.match(rb"([0-9a-f]{6,40})\.\.([0-9a-f]{6,40})\b", value):
            section.old_blob, section.new_blob = ids[1].decode(), ids[2].decode()
    elif key.endswith((" from", " to")):
        section.action, section.prefixed = "rename" if key.startswith("rename") else "copy", False
        if key.endswith("from"):
            section.old = unquoted(value)
        else:
            section.new = unquoted(value)
    elif key == "deleted file mode":
        section.action = "delete"
    elif key.startswith("new"):
        section.mode = _mode(value.strip())
        if key == "new file mode":
            section.action = "create"


def _mode(text: bytes) -> int:
    if re.fullmatch(rb"(?:100)?[0-7]{3}", text):
        return EXECUTABLE if int(text, 8) & 0o100 else FILE
    if text in (b"%o" % LINK, b"%o" % SUBMODULE):
        return int(text, 8)
    raise malformed(
        f"The patch gives a file the mode {one_line(unquoted(text), 20)}, which git cannot store."
    )
