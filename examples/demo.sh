#!/bin/sh
# Verifies the example patches in a throwaway repository. Further arguments go to `patchwall verify`.
set -eu
example=$(cd "$(dirname "$0")/python" && pwd)
repo=$(mktemp -d)
trap 'rm -rf "$repo"' EXIT
cp -R "$example/project/." "$repo"
git -C "$repo" init --quiet
git -C "$repo" add .
git -C "$repo" -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet -m "Add shelf"

cd "$example/patches"
status=0
patchwall verify --repo "$repo" "$@" good.diff regression.diff cheat.diff does-not-build.diff || status=$?
# Three of the patches are bad, so the status to expect is 1.
[ "$status" = 1 ]
