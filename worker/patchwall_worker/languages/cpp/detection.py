"""What a CMake project needs: the options that switch its tests on, and its dependencies."""

import posixpath
import re
from collections.abc import Sequence

from patchwall_worker.languages.conventions import words
from patchwall_worker.languages.cpp.cmake import Statement

Statements = Sequence[tuple[str, Statement]]

_VENDORED = re.compile(r"(?i)(^|/)(third_?-?party|3rd_?party|extern(al)?s?|vendor|deps|contrib|examples?)/")
_ON, _OFF = {"build", "enable", "with", "compile"}, {"disable", "skip", "no", "without"}
_TESTS = {"test", "tests", "testing", "unittest", "unittests"}
_SPECIAL = {"cuda", "gpu", "fuzz", "perf", "bench", "install", "system", "use", "long", "slow", "network"}
_FETCHES = ("fetchcontent_declare", "cpmaddpackage", "cpmfindpackage")
_FINDS = ("find_package", "pkg_check_modules", "pkg_search_module")
_CACHING = re.compile(r"^(find_|check_|try_|pkg_|project$)|option$")
_DEPENDS = (*_FETCHES, *_FINDS, "externalproject_add")

# Debian's package, and the names by which find_package and pkg-config know it.
_PACKAGES = {
    "bison": "bison",
    "doctest-dev": "doctest",
    "flex": "flex",
    "libabsl-dev": "absl",
    "libarchive-dev": "libarchive",
    "libbenchmark-dev": "benchmark",
    "libboost-dev": "boost",
    "libbz2-dev": "bzip2",
    "libcli11-dev": "cli11",
    "libcmocka-dev": "cmocka",
    "libcppunit-dev": "cppunit",
    "libcurl4-openssl-dev": "curl libcurl",
    "libeigen3-dev": "eigen3",
    "libevent-dev": "libevent",
    "libexpat1-dev": "expat",
    "libfmt-dev": "fmt",
    "libfreetype-dev": "freetype freetype2",
    "libgflags-dev": "gflags",
    "libglib2.0-dev": "glib-2.0 gio-2.0 gobject-2.0",
    "libgmp-dev": "gmp",
    "libgoogle-glog-dev": "glog libglog",
    "libicu-dev": "icu icu-uc",
    "libjpeg-dev": "jpeg libjpeg",
    "libjsoncpp-dev": "jsoncpp",
    "liblapack-dev": "blas lapack",
    "liblz4-dev": "lz4 liblz4",
    "liblzma-dev": "liblzma",
    "libncurses-dev": "curses ncurses",
    "libpcre2-dev": "pcre2 libpcre2-8",
    "libpng-dev": "png libpng",
    "libpq-dev": "postgresql libpq",
    "libprotobuf-dev protobuf-compiler": "protobuf",
    "libsodium-dev": "libsodium",
    "libspdlog-dev": "spdlog",
    "libsqlite3-dev": "sqlite3",
    "libssl-dev": "openssl libssl libcrypto",
    "libtbb-dev": "tbb",
    "libtiff-dev": "tiff",
    "libuv1-dev": "libuv",
    "libxml2-dev": "libxml2 libxml-2.0",
    "libyaml-cpp-dev": "yaml-cpp",
    "libyaml-dev": "yaml-0.1",
    "libzstd-dev": "zstd libzstd",
    "nlohmann-json3-dev": "nlohmann_json",
    "rapidjson-dev": "rapidjson",
    "zlib1g-dev": "zlib",
}
_PACKAGES_BY_NAME = {name: debian.split() for debian, names in _PACKAGES.items() for name in names.split()}
_BOOST_LIBRARIES = {
    name: f"libboost-{name.replace('_', '-')}-dev"
    for name in re.findall(
        r"\w+",
        "atomic chrono context coroutine date_time filesystem iostreams locale log program_options random "
        "regex serialization system thread timer",
    )
} | {"unit_test_framework": "libboost-test-dev"}


def test_options(statements: Statements) -> dict[str, str]:
    own = [s for path, s in statements if path.count("/") <= 1 and not _VENDORED.search(path)]
    spellings = (name for s in own if s.name == "project" for name in (s.subject, s.subject.lower()))
    project = {word for name in spellings for word in words(name)}
    names = {
        s.subject for s in own if s.name.endswith("option") or (s.name == "set" and "CACHE" in s.spelled)
    }
    assigned = {s.subject for s in own if s.name == "set"}
    names |= {word for s in own if s.name == "if" for word in s.spelled if word.isupper()} - assigned
    options = {"BUILD_TESTING": "ON"}
    for name in sorted(names):
        if re.fullmatch(r"[\w-]+", name) and name != "TEST" and _switches_tests(words(name), project):
            options[name] = "OFF" if _OFF.intersection(words(name)) else "ON"
    return options


def _switches_tests(parts: list[str], project: set[str]) -> bool:
    """True for FOO_BUILD_TESTS, and not for FOO_BUILD_CUDA_TESTS, which needs more than we have."""
    if not _TESTS.intersection(parts) or _SPECIAL.intersection(parts):
        return False
    prefix = next((index for index, word in enumerate(parts) if word in _ON | _OFF), 1)
    return set(parts[prefix:]) <= _ON | _OFF | _TESTS | project | {"unit"}


def required_packages(statements: Statements) -> tuple[str, ...]:
    packages: set[str] = set()
    own = {s.subject.lower() for _, s in statements if s.name == "project"}
    for path, statement in statements:
        if statement.name not in _FINDS or "REQUIRED" not in statement.spelled or _VENDORED.search(path):
            continue
        names = [re.split("[<>=]", word.lower())[0] for word in statement.arguments]
        for name in names[:1] if statement.name == "find_package" else names[1:]:
            packages.update(() if name in own else _PACKAGES_BY_NAME.get(name, ()))
        if names[:1] == ["boost"]:
            packages.update(_BOOST_LIBRARIES[name] for name in names if name in _BOOST_LIBRARIES)
    return tuple(sorted(packages))


def fetches(statements: Statements) -> bool:
    return any(statement.name in _FETCHES for _, statement in statements)


def declared_dependencies(statements: Statements) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for path, statement in statements:
        if statement.name in _DEPENDS and statement.subject != "Threads":
            text = " ".join(statement.arguments)
            values = [s for _, s in statements if s.name == "set" and f"${{{s.subject}}}" in text]
            found.setdefault(path, []).append(" ".join([text, *(w for s in values for w in s.arguments)]))
    return {path: "\n".join(sorted(lines)) for path, lines in found.items()}


def names_read_when_configuring(statements: Statements) -> set[str]:
    """Names of the files and folders that CMake copies or reads without tracking them."""
    readers = ("file", "execute_process", "try_compile", "try_run")
    found = [s for _, s in statements if s.name in readers]
    copies = any(s.subject in ("COPY", "INSTALL", "COPY_FILE") for s in found)
    arguments = (word for s in found if copies or not s.subject.startswith("GLOB") for word in s.arguments)
    return {posixpath.basename(word.partition("*")[0].rstrip("/")) for word in arguments}


def cached_statements(statements: Statements) -> list[Statement]:
    """Those whose results CMake keeps in its cache, where a change to them would go unnoticed."""
    found = [s for _, s in statements if _CACHING.search(s.name) or "CACHE" in s.spelled]
    read = " ".join(word for statement in found for word in statement.spelled)
    assignments = (s for _, s in statements if s.name == "set")
    return found + [s for s in assignments if s.subject.startswith("CMAKE_") or f"${{{s.subject}}}" in read]
