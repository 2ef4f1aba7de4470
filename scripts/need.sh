#!/bin/sh
# Usage: need.sh PROGRAM_OR_PATH:DEBIAN_PACKAGE...
# Installs the packages whose programs are missing: as root at once, otherwise after asking.
set -eu

missing=""
for pair in "$@"; do
    wanted=${pair%:*}
    # shellcheck disable=SC2086  # a path may be a pattern
    case $wanted in
        /*) ls -d $wanted ;;
        *) command -v "$wanted" ;;
    esac >/dev/null 2>&1 || missing="$missing ${pair##*:}"
done
[ -n "$missing" ] || exit 0

install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends$missing"
echo "Missing system packages:$missing" >&2
if command -v apt-get >/dev/null; then
    [ "$(id -u)" != 0 ] || exec sh -c "$install >/dev/null"
    if [ -t 0 ] && command -v sudo >/dev/null; then
        printf 'Install them with sudo? [y/N] ' >&2
        read -r answer
        case $answer in [yY]*) exec sudo sh -c "$install" ;; esac
    fi
fi
echo "Install them, then try again:  sudo apt-get update && sudo apt-get install$missing" >&2
exit 1
