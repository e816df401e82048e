#!/bin/sh
# Unpacks Debian's OCI registry into target/tools, unless one is on PATH, and prints its path.
set -eu
command -v docker-registry && exit
into=$(cd "$(dirname "$0")/../.." && pwd)/target/tools/registry
if [ ! -x "$into/usr/bin/docker-registry" ]; then
    echo "Installing docker-registry into target/tools" >&2
    mkdir -p "$into"
    cd "$into"
    apt-get download -qq docker-registry >&2 || { apt-get update -qq && apt-get download -qq docker-registry; } >&2
    dpkg-deb --extract docker-registry_*.deb .
    rm docker-registry_*.deb
fi
echo "$into/usr/bin/docker-registry"
