# Runs a command so that watch.cjs sees each test runner that it starts. The plan is on standard input.
set -e
here=$(dirname "$0") state=/tmp/patchwall-node
mkdir -p $state/bin
cat > $state/plan.json
rm -rf $state/turn* $state/lost
if [ ! -e $state/bin/node ]; then
    # Scripts often set NODE_OPTIONS afresh, so the option is added as each Node starts.
    printf '#!/bin/sh\nNODE_OPTIONS="--require=%s ${NODE_OPTIONS#--require=%s}" exec "%s" "$@"\n' \
        "$here/watch.cjs" "$here/watch.cjs" "$(command -v node)" > $state/bin/node
    if bun=$(command -v bun); then
        printf '#!/bin/sh\n[ "$1" != test ] || exec node "%s" "$@"\nexec "%s" "$@"\n' "$bun" "$bun" > $state/bin/bun
    fi
    chmod +x $state/bin/*
fi
PATH=$state/bin:$PATH
exec sh "$here/../node_run.sh" "$@"
