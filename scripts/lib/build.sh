# shellcheck shell=bash disable=SC2154  # $root and the package lists are set in common.sh and packages.sh.
# Building, for the scripts that need only the product.

# build_target TARGET: builds it in build/. A first configuration leaves out the tests and benchmarks, so that
# their libraries need not be installed; `cmake --preset default` adds them.
build_target() {
    install_packages "${build_packages[@]}"
    if [[ ! -e $root/build/build.ninja ]]; then
        cmake -S "$root" --preset default --log-level=WARNING -DMILLRACE_BUILD_TESTS=OFF -DMILLRACE_BUILD_BENCH=OFF >&2
    fi
    cmake --build "$root/build" --target "$1" >&2
}
