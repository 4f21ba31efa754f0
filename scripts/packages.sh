#!/bin/sh
# Installs the Debian packages that some groups need, if they are missing and this user may. Otherwise it prints the
# command that would. A thing counts as present wherever it came from.
# Usage: packages.sh GROUP...
set -eu

# Group, package, and a command that succeeds if it is there.
table='
build gcc              command -v cc
build libc6-dev        has_header stdio.h
build g++              command -v c++
build cmake            command -v cmake
build ninja-build      command -v ninja
build pkg-config       command -v pkg-config
build libhwloc-dev     pkg-config hwloc
build libjansson-dev   pkg-config jansson
build libopenblas-dev  pkg-config openblas
test  libcmocka-dev    pkg-config cmocka
test  python3          command -v python3
test  python3-pip      python3 -m pip --version
test  libblas-test     has_library_file blas/xblat3d
test  liblapack-test   has_library_file lapack/xlintstd
test  openmpi-bin      command -v mpirun.openmpi
test  libopenmpi-dev   pkg-config ompi
test  mpich            command -v mpirun.mpich
test  libmpich-dev     pkg-config mpich
test  gfortran         command -v gfortran
test  git              command -v git
test  abigail-tools    command -v abidiff
test  jq               command -v jq
test  mandoc           command -v mandoc
clang clang            command -v clang
clang libomp-dev       has_header omp.h clang
package dpkg-dev        command -v dpkg-shlibdeps
package file            command -v file
lint  git              command -v git
lint  clang-format     command -v clang-format
lint  clang-tidy       command -v clang-tidy
lint  shellcheck       command -v shellcheck
lint  flake8           command -v flake8
'

has_header() {
    echo "#include <$1>" | "${2:-cc}" -E -
}

has_library_file() {
    ls /usr/lib/*/"$1"
}

missing=$(echo "$table" | while read -r group package probe; do
    case " $* " in
    *" $group "*) $probe </dev/null >/dev/null 2>&1 || printf ' %s' "$package" ;;
    esac
done)
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "yoke needs what Debian calls:$missing. Install this system's equivalents, and try again." >&2
    exit 1
fi
install="apt-get update && apt-get install -y --no-install-recommends$missing"
if [ "$(id -u)" -eq 0 ]; then
    as_root=
elif sudo -n true 2>/dev/null; then
    as_root=sudo
else
    printf "yoke needs packages that this user may not install. Run this, and try again:\n    sudo sh -c '%s'\n" \
        "$install" >&2
    exit 1
fi
echo "Installing missing packages:$missing"
$as_root env DEBIAN_FRONTEND=noninteractive sh -c "$install"
