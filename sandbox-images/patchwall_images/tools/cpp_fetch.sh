#!/bin/sh
# Downloads what FetchContent declares into /env, so that builds need no network.
# Usage: cpp_fetch.sh [CMAKE_ARGUMENT...]
configure() {
    cmake -S . -B "$(mktemp -d)" -G Ninja -DFETCHCONTENT_BASE_DIR=/env/fetched "$@"
}
configure "$@" && exit

# Where GoogleTest's host cannot be reached, the distribution's copy of its source serves.
for name in googletest gtest; do
    if [ -d /env/fetched/$name-subbuild ] && [ ! -f /env/fetched/$name-src/CMakeLists.txt ]; then
        echo "Could not download $name. Trying /usr/src/googletest."
        rm -rf /env/fetched/$name-*
        cp -R /usr/src/googletest /env/fetched/$name-src || exit
        configure "-DFETCHCONTENT_SOURCE_DIR_$(echo $name | tr '[:lower:]' '[:upper:]')=/env/fetched/$name-src" "$@"
        exit
    fi
done
exit 1
