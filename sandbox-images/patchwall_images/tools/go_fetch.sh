# Usage: go_fetch.sh IMPORT_PATH [DEBIAN_PACKAGES...]
set -e
module=$1
shift
unreachable='dial tcp|no such host|i/o timeout|proxyconnect|GOPROXY=off'

use_gopath() {
    [ $# = 0 ] || python3 "$(dirname "$0")/debian_libraries.py" "$@"
    mkdir -p "$(dirname "/env/gopath/src/$module")"
    ln -s "$PWD" "/env/gopath/src/$module"
}

if [ ! -f go.mod ] && [ ! -f go.work ]; then
    use_gopath "$@"
elif [ ! -d vendor ] && ! go mod download > /tmp/download.log 2>&1; then
    cat /tmp/download.log
    grep -Eq "$unreachable" /tmp/download.log
    ! grep -q 'download go1' /tmp/download.log || exit 1
    use_gopath "$@"
fi
