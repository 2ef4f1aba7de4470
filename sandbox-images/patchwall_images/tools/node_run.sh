# Runs a command with the project's own programs on PATH.
PATH=$PWD/node_modules/.bin:$PATH
if [ -d /env/debian ]; then
    PATH=$PATH:/env/debian/usr/bin
    export NODE_PATH=/env/debian/usr/share/nodejs:/usr/share/nodejs
fi
exec "$@"
