# Usage: go_run.sh IMPORT_PATH [ARGUMENTS OF go...]
if [ -d "/env/gopath/src/$1" ]; then
    cd "/env/gopath/src/$1" || exit
    export GO111MODULE=off GOPATH=/env/gopath GOTOOLCHAIN=local
fi
shift
if [ -w /env ]; then
    export GOCACHE=/env/gocache
else
    export GOCACHE=/build/gocache GOPROXY=off
    # Links to what set-up compiled keep the standard library out of every kept build.
    # The index entries are copied, because Go writes some of them again and /env is read-only.
    if [ ! -d $GOCACHE ]; then
        cp -rs --no-preserve=mode /env/gocache $GOCACHE 2> /dev/null || mkdir -p $GOCACHE
        (cd /env/gocache && find . -name '*-a' \
            -exec cp --parents --remove-destination --no-preserve=mode -t $GOCACHE {} +) 2> /dev/null
    fi
    rm -f $GOCACHE/trim.txt
    date +%s > $GOCACHE/trim.txt
fi
exec go "$@"
