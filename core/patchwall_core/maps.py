"""What each file of tests was seen to use. A set of such files is the bits of an integer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Self

from pydantic import Field

from patchwall_core.records import Record, Text

Bits = Annotated[str, Field(pattern="^[0-9a-f]+(<[0-9]{1,4})?$")]
"""In hexadecimal, and how far to shift it. The first file is the bit 2."""
SHARED = 1
"""The bit of what runs once for all tests."""
ANYTHING = "*"
EARLY = "early "
"""Before a key of `leaves`, it says that the state is left in every run, whichever files are chosen."""
NEW_TESTS = "::0"
"""After a file that is cut into parts, it names the part for the tests that the file has gained since."""
_MOST_SHIFTED = 9999


def unpacked(bits: Bits) -> int:
    digits, _, shift = bits.partition("<")
    return int(digits, 16) << int(shift or 0)


def packed(bits: int) -> Bits:
    """Most keys belong to one file, and the zeros below it would make a map's size quadratic."""
    shift = min((bits & -bits).bit_length() - 1, _MOST_SHIFTED)
    return f"{bits >> shift:x}<{shift}" if shift > 0 else f"{bits:x}"


def file_of(unit: str) -> str:
    """For a part, the file that it is cut from."""
    return unit.partition("::")[0]


class TestMap(Record):
    __test__ = False

    obstacle: Text = ""
    """Why no part of this suite can stand for the whole, as a clause."""
    files: dict[Text, float] = {}
    """As the tests' ids name them, with the seconds that they took. In Go, they are packages.

    A part of a file counts as one too. The file itself then stands for what happens while it is collected.
    """
    uses: dict[Text, Bits] = {}
    """`read PATH`, `list FOLDER`, ANYTHING for what cannot be watched, and keys of the runner's own."""
    hidden: dict[Text, Bits] = {}
    """For keys of `uses`, further files that may have got at them through a cache that another had filled."""
    leaves: dict[Text, Bits] = {}
    """The files that changed what the users of a key will find. For one that starts with ANYTHING, all do."""
    caches: tuple[Text, ...] = ()
    """The keys of `leaves` that tie no files together, since each fares the same alone."""
    setters: Bits = "0"
    """Files that change what all later ones share, such as the environment, with no effect on the base."""
    groups: tuple[Bits, ...] = ()
    """Files that only run together."""
    loaded: tuple[Text, ...] = ()
    """The modules and packages that were imported before the first test."""
    parts: dict[Text, tuple[Text, ...]] = {}
    """The ids of the tests in each part of a long file, by a name such as FILE::1."""
    imported: dict[Text, Text] = {}
    """Digests of what the process held before the first test, by keys of the runner's own."""
    varying: tuple[Text, ...] = ()
    """The keys of `imported` whose digests differ from run to run."""

    @classmethod
    def of(cls, files: Mapping[str, float], uses: Mapping[str, Collection[str]]) -> Self:
        """`uses` has each file's keys, and under "" those of all. A file that it lacks may use anything."""
        bits = defaultdict[str, int](int)
        for file, bit in [("", SHARED), *((file, 2 << at) for at, file in enumerate(files))]:
            for key in uses.get(file, [ANYTHING] * bool(file)):
                bits[key] |= bit
        return cls(files=dict(files), uses={key: packed(each) for key, each in bits.items()})

    @property
    def everyone(self) -> int:
        return (2 << len(self.files)) - 2

    @property
    def cut_files(self) -> set[str]:
        return set(map(file_of, self.parts))

    def with_parts(self, bits: int) -> int:
        """With all parts of the files among these."""
        cut = self.cut_files.intersection(self.named(bits)) if self.parts else ()
        return bits | self.bits(unit for unit in self.files if file_of(unit) in cut) if cut else bits

    def without_unseen(self) -> Self:
        """As if no file used anything that cannot be watched."""
        return self.model_copy(update={"uses": self.uses | {ANYTHING: "0"}})

    def users(self, *keys: str) -> int:
        tables = (self.uses, self.hidden) if self.hidden else (self.uses,)
        return reduce(or_, (unpacked(table.get(key, "0")) for table in tables for key in keys), 0)

    def seen_users(self, key: str) -> int:
        return unpacked(self.uses.get(key, "0"))

    def readers(self, *paths: str) -> int:
        """With those that only load one as a module."""
        return self.users(*(f"{how} {path}" for path in paths for how in ("read", "load")))

    def bits(self, files: Iterable[str]) -> int:
        wanted = set(files)
        return sum(2 << at for at, file in enumerate(self.files) if file in wanted)

    def named(self, bits: int) -> list[str]:
        return [file for at, file in enumerate(self.files) if bits >> at & 2]

    def seconds(self, bits: int) -> float:
        return sum(self.files[file] for file in self.named(bits))
