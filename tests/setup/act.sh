#!/bin/sh
# Installs ACT, the peer in the benchmarks, and builds an echo guest for it, in target/tools/act.
set -eu
cd "$(dirname "$0")/../.."
version=0.14.6
act=$PWD/target/tools/act
[ -f "$act/echo.wasm" ] && exit

python3 -m pip install --quiet --upgrade --no-deps --root-user-action=ignore --target "$act" "act-cli==$version" >&2
cp -R tests/bench/act-echo "$act/"
# The guest's WIT ships only inside ACT's host crate, which this unpacks.
cargo info --quiet "act-runtime@$version" >/dev/null
for crate in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"act-runtime-$version"; do
    cp -R "$crate/wit/deps" "$act/act-echo/wit/"
done
cargo build --quiet --locked --release --manifest-path "$act/act-echo/Cargo.toml" --target wasm32-unknown-unknown
cp "$act/act-echo/target/wasm32-unknown-unknown/release/act_echo.wasm" "$act/echo.wasm"
