#!/bin/sh
# Configures a CMake project if that is needed, then builds it.
# Usage: cpp_build.sh CACHED_HASH INPUTS_HASH JOBS FAILURES [CMAKE_ARGUMENT...]
# Standard input lists the files to compile with coverage counters, one a line.
cached=$1 inputs=$2 jobs=$3 failures=$4
shift 4
tools=$(dirname "$0")
state=/build/.patchwall
mkdir -p $state
# Each sandbox has newer copies of the tools, which Ninja would take for a change.
for name in cpp_hooks.cmake cpp_canary.h; do
    cmp -s "$tools/$name" $state/$name || cat "$tools/$name" > $state/$name
done
[ -f $state/watch.so ] || cc -shared -fPIC -Wl,-z,initfirst -o $state/watch.so "$tools/cpp_watch.c" -ldl

# The compiler reads these flags and Ninja does not, so only what is touched here compiles again.
: > $state/flags
while IFS= read -r path; do
    echo --coverage > $state/flags
    touch -c -- "$path"
done

stamp=$(cat $state/stamp 2> /dev/null)
if [ "$stamp" != "$cached $inputs" ]; then
    rm -f $state/stamp
    # The cache would keep the old default of a changed option.
    [ "${stamp% *}" = "$cached" ] || rm -f /build/CMakeCache.txt
    for fetched in /env/fetched/*-src; do
        [ -d "$fetched" ] || continue
        name=$(basename "$fetched" -src | tr '[:lower:]' '[:upper:]')
        set -- "-DFETCHCONTENT_SOURCE_DIR_$name=$fetched" "$@"
    done
    cmake -S . -B /build -G Ninja "$@" || exit
    ninja -C /build -t cleandead > /dev/null 2>&1
    echo "$cached $inputs" > $state/stamp
fi
{ ninja -C /build -j "$jobs" -k "$failures" 2>&1; echo $? > $state/status; } | tee $state/log
exit "$(cat $state/status)"
