# shellcheck shell=bash
# The set-up that the other scripts share. It leaves them in the top folder of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(g++ ccache cmake ninja-build pkg-config libzmq3-dev cppzmq-dev libboost-program-options-dev libfmt-dev
  libpugixml-dev nlohmann-json3-dev libxxhash-dev libopenblas-dev libboost-context-dev libgtest-dev libgmock-dev
  zlib1g-dev libbz2-dev libzstd-dev liblz4-dev libsnappy-dev libssl-dev libblosc-dev libdeflate-dev libzip-dev)
# The plugins for HDF5 and for https:// need these. The quickstart does without them.
plugin_packages=(libhdf5-dev libcurl4-openssl-dev make)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/bsp
# What tests/cluster/hosts runs.
# shellcheck disable=SC2034
cluster_packages=(iproute2 nftables munge slurmctld slurmd slurm-client openssh-server openssh-client openmpi-bin)

# Installs those of the named Debian packages that are missing. An active conda environment for bsp has its own.
install_packages() {
  [[ -z ${BSP_CONDA:-} ]] || return 0
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so make sure that you have the equivalents of: $*" >&2
    return 0
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Installing them takes root or sudo. docs/install.md has a way without either." >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs the part of GCC that compiles OpenMP for NVIDIA cards. Only some architectures have it.
install_offloading() {
  install_packages g++
  [[ $(uname -m) != x86_64 ]] || install_packages "gcc-$(g++ -dumpversion)-offload-nvptx"
}

# Puts a Python with the packages of tests/requirements.txt, or of the file named, first on PATH.
# shellcheck disable=SC2120
use_python() {
  [[ -z ${BSP_CONDA:-} ]] || return 0
  install_packages python3-venv
  local environment requirements=${1:-tests/requirements.txt}
  environment=$cache/python-$(cat tests/requirements.txt "$requirements" | sha256sum | cut -c1-12)
  if [[ ! -e $environment/complete ]]; then
    python3 -m venv --clear "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
    touch "$environment/complete"
  fi
  PATH=$environment/bin:$PATH
}

# Puts pythonVERSION at the end of PATH. If this machine has none, it comes from conda-forge, given micromamba.
find_python() {
  local prefix=$cache/interpreter-$1
  if "python$1" -c "" 2>/dev/null; then return 0; fi
  if [[ ! -x $prefix/bin/python$1 ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "python=$1" pip
  fi
  PATH=$PATH:$prefix/bin
}

# Installs what the plugins need, and lets CMake find it. Call use_python first, since Apache Arrow comes with pyarrow.
#
# Debian has no client for S3. Amazon's is built from the sources in its awscrt package, as static libraries.
use_plugin_libraries() {
  [[ -z ${BSP_CONDA:-} ]] || return 0
  install_packages "${build_packages[@]}" "${plugin_packages[@]}"
  local version=0.38.3
  local prefix=$cache/aws-crt-$version
  local work=$prefix/work
  if [[ ! -e $prefix/complete ]]; then
    echo "Building the client library for S3" >&2
    rm -rf "$prefix"
    mkdir -p "$work"
    pip download --quiet --disable-pip-version-check --no-deps --no-binary awscrt --dest "$work" "awscrt==$version"
    tar -xf "$work/awscrt-$version.tar.gz" -C "$work" --strip-components=1
    {
      CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) cmake -S "$work/crt" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DUSE_OPENSSL=ON -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib &&
        cmake --build "$work/build" --target install
    } >"$prefix/build.log" 2>&1 || {
      cat "$prefix/build.log" >&2
      exit 1
    }
    rm -rf "$work"
    touch "$prefix/complete"
  fi
  export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

# Puts the MinIO server at the end of PATH. If this machine has none, it comes from conda-forge, given micromamba.
find_minio() {
  local prefix=$cache/minio
  if command -v minio >/dev/null; then return 0; fi
  if [[ ! -x $prefix/bin/minio ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge minio-server
  fi
  PATH=$PATH:$prefix/bin
}

# build PRESET [TARGET...] builds the targets, or everything. BSP_CMAKE_ARGS adds to the configuration.
build() {
  local preset=$1 extra
  shift
  install_packages "${build_packages[@]}"
  read -ra extra <<<"${BSP_CMAKE_ARGS:-}"
  cmake --preset "$preset" --log-level=WARNING "${extra[@]}"
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}
