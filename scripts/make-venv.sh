#!/bin/sh
# Makes .venv from uv.lock, with a uv of our own in .tools.
set -eu
python=${PYTHON:-$(command -v python3.11 || command -v python3)}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Patchwall needs Python 3.11 or later. Install it, or name one: make PYTHON=/path/to/python" >&2
    exit 1
fi
if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    stdlib=$("$python" -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
    scripts/need.sh "$stdlib/ensurepip:$(basename "$stdlib")-venv"
fi
scripts/need.sh /etc/ssl/certs/ca-certificates.crt:ca-certificates
[ -x .tools/bin/pip ] || "$python" -m venv .tools
# uv's minor releases remove flags.
.tools/bin/pip install --quiet --disable-pip-version-check 'uv~=0.14.0'
.tools/bin/uv sync --quiet --frozen --system-certs --python "$python"
