#!/usr/bin/env bash
# The step of action.yml. Inputs come as INPUT_* variables, and are never read as shell code.
set -euo pipefail

if [[ $INPUT_BASE =~ ^0*$ ]]; then
    echo "::error title=Patchwall::This event names no base commit. Set the input 'base'."
    exit 2
fi
work=$(mktemp -d "$RUNNER_TEMP/patchwall.XXXXXX")

if ! command -v patchwall >/dev/null; then
    # Without -I, Python would import a venv.py or pip.py from the pull request's checkout.
    python3 -I -m venv "$work/venv"
    "$work/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    PATH=$work/venv/bin:$PATH
fi

# GitHub's merge commit may stand on a newer base than its event names. What lies between is others' work.
if [[ -f ${GITHUB_EVENT_PATH:-} ]]; then
    read -r named theirs < <(python3 -I -c '
import json, sys
pull = json.load(open(sys.argv[1], "rb")).get("pull_request")
print(*(pull[side]["sha"] for side in ("base", "head") if pull))' "$GITHUB_EVENT_PATH")
    merged=$(git -C "$INPUT_REPO" rev-parse --quiet --verify --end-of-options "$INPUT_HEAD^2" || true)
    if [[ $INPUT_BASE == "$named" && $merged == "$theirs" ]]; then
        INPUT_BASE=$INPUT_HEAD^1
    fi
fi

arguments=("--repo=$INPUT_REPO" "--range=$INPUT_BASE..$INPUT_HEAD" "--claim=$INPUT_CLAIM" "--out=$work/traces")
while read -r argument; do
    [[ -z $argument ]] || arguments+=("$argument")
done <<<"${INPUT_ARGUMENTS//$'\r'/}"

status=0
patchwall verify "${arguments[@]}" || status=$?
if ! compgen -G "$work/traces/*.json" >/dev/null; then
    echo "::error title=Patchwall::Nothing was verified; the log says why. Check out with 'fetch-depth: 0'."
    exit $((status ? status : 3))
fi

# The first row is the submitted patch. Any others are rounds of repair.
patchwall report "$work/traces" --output "$work/traces.csv"
IFS=, read -r id outcome reason _ < <(sed -n 2p "$work/traces.csv")
printf '%s\n' "id=$id" "outcome=$outcome" "reason=$reason" "reports=$work/reports" >>"$GITHUB_OUTPUT"
for suffix in md html sarif xml; do
    patchwall report "$work/traces/$id.json" --output "$work/reports/report.$suffix"
done
cat "$work/reports/report.md" >>"$GITHUB_STEP_SUMMARY"
patchwall report "$work/traces/$id.json" --format github

if [[ $outcome == unproven && $INPUT_ALLOW_UNPROVEN == true ]]; then
    exit 0
fi
exit "$status"
