# Runs a command with the project's own programs on PATH.
PATH=$PWD/node_modules/.bin:$PATH
exec "$@"
