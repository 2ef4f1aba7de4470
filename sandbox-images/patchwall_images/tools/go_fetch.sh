# Usage: go_fetch.sh IMPORT_PATH
set -e
if [ ! -f go.mod ] && [ ! -f go.work ]; then
    mkdir -p "$(dirname "/env/gopath/src/$1")"
    ln -s "$PWD" "/env/gopath/src/$1"
elif [ ! -d vendor ]; then
    go mod download
else
    go version # Downloads a newer Go, if go.mod asks for one.
fi
