# Runs a command with the programs of this package, and of the workspace above it, on PATH.
folder=$PWD programs=
while [ -n "$folder" ]; do
    programs=$programs$folder/node_modules/.bin:
    folder=${folder%/*}
done
PATH=$programs$PATH
exec "$@"
