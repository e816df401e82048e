#!/bin/sh
# Builds the pack that `creel new` starts in Python, into the file that the argument names.
set -eu
CREEL_BIN=$(realpath "${CREEL_BIN:?Set CREEL_BIN to the creel binary.}")
output=$(realpath -m "${1:?Name the .wasm file to write.}")
cd "$(dirname "$0")/../.."
. tests/setup/python.sh
install_componentize_py

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$CREEL_BIN" new pack "$scratch/python" --lang python >/dev/null
mv "$("$CREEL_BIN" build "$scratch/python")" "$output"
