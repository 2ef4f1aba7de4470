# Usage: rust_coverage.sh [ARGUMENTS OF llvm-cov export...]. Prints LCOV.
set -e
PATH=$(rustc --print target-libdir)/../bin:$PATH
llvm-profdata merge --sparse --failure-mode=all -o /tmp/merged.profdata /tmp/profiles/*.profraw
for doctest in /tmp/doctests/*/rust_out; do
    [ ! -f "$doctest" ] || set -- "--object=$doctest" "$@"
done
llvm-cov export --format=lcov --skip-functions --instr-profile=/tmp/merged.profdata "$@"
