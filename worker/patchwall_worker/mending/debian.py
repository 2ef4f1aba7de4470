"""The Debian packages that hold the libraries, headers and programs which a failure names."""

import re
from collections.abc import Iterator, Sequence

from patchwall_core.config import Config
from patchwall_core.trace.mends import Mend
from patchwall_worker.mending.symptoms import Symptoms, quoted

_PROVIDES = {
    "libpq5": "libpq.so libpq",
    "libpq-dev": "libpq-fe.h pg_config -lpq libpq.pc PostgreSQL",
    "default-libmysqlclient-dev": "mysql.h mysql_config mariadb_config mysqlclient.pc",
    "libsqlite3-dev": "sqlite3.h -lsqlite3 sqlite3.pc SQLite3",
    "libssl-dev": "openssl/ -lssl -lcrypto openssl.pc OpenSSL",
    "libffi-dev": "ffi.h -lffi libffi.pc",
    "libxml2-dev": "libxml/ xml2-config -lxml2 libxml-2.0.pc LibXml2",
    "libxslt1-dev": "libxslt/ xslt-config",
    "libxmlsec1-dev": "xmlsec/ xmlsec1.pc",
    "libyaml-dev": "yaml.h -lyaml yaml-0.1.pc",
    "zlib1g-dev": "zlib.h -lz zlib.pc ZLIB",
    "libbz2-dev": "bzlib.h -lbz2 BZip2",
    "liblzma-dev": "lzma.h -llzma liblzma.pc LibLZMA",
    "libzstd-dev": "zstd.h -lzstd libzstd.pc",
    "libsnappy-dev": "snappy-c.h snappy.h",
    "libjpeg-dev": "jpeglib.h -ljpeg JPEG",
    "libpng-dev": "png.h -lpng libpng.pc PNG",
    "libfreetype-dev": "ft2build.h freetype2.pc Freetype",
    "libcairo2-dev": "cairo.h cairo.pc",
    "libpango1.0-dev": "pangocairo.pc pango.pc",
    "libglib2.0-dev": "glib.h glib-2.0.pc",
    "libgirepository1.0-dev": "gobject-introspection-1.0.pc",
    "libdbus-1-dev": "dbus/ dbus-1.pc",
    "libudev-dev": "libudev.h libudev.pc",
    "libsystemd-dev": "systemd/ libsystemd.pc",
    "libusb-1.0-0-dev": "libusb.h libusb-1.0.pc",
    "libasound2-dev": "alsa/ alsa.pc ALSA",
    "libldap-dev": "lber.h ldap.h",
    "libsasl2-dev": "sasl/ sasl.h",
    "libkrb5-dev": "krb5.h gssapi/ krb5-config",
    "libcurl4-openssl-dev": "curl/ curl-config libcurl.pc CURL",
    "libicu-dev": "unicode/ icu-i18n.pc ICU",
    "libgmp-dev": "gmp.h -lgmp",
    "libpcap-dev": "pcap.h -lpcap",
    "libmemcached-dev": "libmemcached/",
    "libgraphviz-dev": "graphviz/",
    "libgdal-dev": "gdal-config gdal.h",
    "libgeos-dev": "geos-config geos_c.h",
    "libhdf5-dev": "hdf5.h HDF5",
    "libncurses-dev": "curses.h ncurses.h -lncurses Curses",
    "libreadline-dev": "readline/ -lreadline",
    "libboost-dev": "boost/ Boost",
    "libeigen3-dev": "Eigen/ Eigen3",
    "unixodbc-dev": "sql.h -lodbc",
    "uuid-dev": "uuid/ -luuid uuid.pc",
    "libmagic1": "libmagic libmagic.so",
    "libcairo2": "libcairo.so",
    "libzbar0": "libzbar",
    "libgdal32": "libGDAL",
    "libgeos-c1v5": "libGEOS libgeos_c.so",
    "libglib2.0-0": "libglib-2.0.so libgthread-2.0.so libgobject-2.0.so libgio-2.0.so",
    "libpangoft2-1.0-0": "libpango-1.0.so libpangoft2-1.0.so libgobject-2.0-0 libpango-1.0-0",
    "libsndfile1": "libsndfile.so",
    "libclang-dev": "libclang",
    "postgresql": "initdb pg_ctl postgres",
    "postgresql-client": "psql pg_dump createdb",
    "redis-server": "redis-server",
    "mariadb-server": "mysqld mariadbd",
    "gettext": "msgfmt xgettext msgmerge",
    "graphviz": "dot",
    "gnupg": "gpg",
    "openssh-client": "ssh ssh-keygen",
    "procps": "ps pgrep",
    "poppler-utils": "pdftotext pdfinfo pdftoppm",
    "imagemagick": "convert identify",
    "ghostscript": "gs",
    "tesseract-ocr": "tesseract",
    "protobuf-compiler": "protoc",
    "ninja-build": "ninja",
    "mercurial": "hg",
    "subversion": "svn",
    "nodejs": "node",
    "default-jre-headless": "java",
    "ffmpeg": "ffmpeg ffprobe",
    "libxml2-utils": "xmllint",
    "xz-utils": "xz",
}
_NAMED_AS_THEIR_PROGRAM = (
    "autoconf automake bc bison cmake curl fish flex gfortran git-lfs jq m4 meson nasm pandoc "
    "rsync sqlite3 swig tmux unzip wget xmlsec1 zip zsh zstd"
)
_PACKAGES = {need: package for package, needs in _PROVIDES.items() for need in needs.split()}
_PACKAGES |= {program: program for program in _NAMED_AS_THEIR_PROGRAM.split()}
_WANTS = {
    r"\b(lib[\w+.-]+): cannot open shared object": "{}",
    r"\b(libpq) library not found|(?:failed|Unable) to find (lib\w+)|load library '(lib[\w.-]+)'": "{}",
    r"(?:not find the|Unable to find) (\w+) (?:shared )?library": "lib{}",
    r"([\w/.+-]+)(?:: No such file|' file not found)": "{}",
    r"cannot find (-l[\w+-]+)|Could NOT find (\w+)|configuration file provided by \"(\w+)\"": "{}",
    r"[Pp]ackage '?([\w.+-]+)'?(?:, required by \S+,| was)? not found": "{}.pc",
    r"[Dd]ependency \"([\w.+-]+)\" not found": "{}.pc",
    r"([\w.+-]+)(?:: (?:command )?| executable )not found|spawn(?:Sync)? ([\w.+-]+) ENOENT": "{}",
    r"No such file or directory: (?:\w*Path\()?'([\w.+-]+)'|exec: \"([\w.+-]+)\": executable file not": "{}",
    r"(?:Can't|Could not) find `?([\w.+-]+)|cannot run ([\w.+-]+) in |run program \"([\w.+-]+)\"": "{}",
    r"\b(?:[Nn]eeds|[Rr]equires) `?([\w+-]+)`?(?: to be installed)?\.?$": "{}",
    r"([\w+-]+)`? (?:is )?not (?:installed|on PATH)": "{}",
}
"""What a tool says of something that it lacks, and how that thing is written above."""


def _provider(need: str) -> str | None:
    library = re.fullmatch(r"(lib.+?)\.so(?:\.(\d+)[\d.]*)?", need)
    forms = (need, f"{library[1]}.so" if library else need.partition("/")[0] + "/" * ("/" in need))
    if known := next(filter(None, map(_PACKAGES.get, forms)), None):
        return known
    if library and library[2]:  # Debian's policy names a package after its library and that number.
        return f"{library[1]}{'-' * library[1][-1].isdigit()}{library[2]}".lower().replace("_", "-")
    return None


def missing_packages(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    """All together, and then each alone, since one that cannot be installed would spoil the rest."""
    have = list(config.environment.packages)
    found = {match[1]: match for match in symptoms.find(r"needs the Debian package ([a-z-]+)")}
    for pattern, form in _WANTS.items():
        for match in symptoms.find(pattern):
            if package := _provider(form.format(match[match.lastindex or 0])):
                found.setdefault(package, match)
    new = [package for package in found if package not in have]
    for packages in filter(None, [new, *([package] for package in new)]):
        yield Mend.of(quoted(found[packages[0]]), {"environment": {"packages": have + packages}})


def unknown_packages(symptoms: Symptoms, config: Config, written: Sequence[str]) -> Iterator[Mend]:
    """A CI runs on Ubuntu, or has sources of its own. Only what the user has not `written` is dropped."""
    found = symptoms.find(r"Unable to locate package (\S+)|Package '(\S+)' has no installation candidate")
    unknown = {match[1] or match[2] for match in found}.difference(written)
    if unknown.intersection(have := config.environment.packages):
        yield Mend.of(quoted(found[0]), {"environment": {"packages": [p for p in have if p not in unknown]}})
