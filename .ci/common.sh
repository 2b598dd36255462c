# Shared by the scripts in this folder, which work in the root and write under build/ci.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
out=$root/build/ci
mkdir -p "$out"
export PATH=$out/uv/bin:$PATH CMAKE_GENERATOR=Ninja

# stage command [arguments]: runs it, and says how long it took.
stage() {
  local TIMEFORMAT="== $*: %0R s, of which %0U + %0S s of CPU"
  echo "== $*"
  time "$@"
}

install_packages() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# build name source [options]
build() {
  cmake -S "$2" -B "$out/$1" --log-level=WARNING "${@:3}"
  cmake --build "$out/$1"
}

# examples name [options]: installs that build, and runs the examples against what it installed.
examples() {
  local name=$1 language
  cmake --install "$out/$name" --prefix "$out/$name-prefix" >/dev/null
  cp -rT cpp/examples "$out/examples"
  build "$name-examples" "$out/examples" -DCMAKE_PREFIX_PATH="$out/$name-prefix" "${@:2}"
  for language in c cpp; do
    "$out/$name-examples/diabetes_$language" <python/beamstep/datasets/diabetes.csv \
      >"$out/$name-$language.txt"
  done
}
