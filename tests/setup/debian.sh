#!/bin/sh
# Installs the given Debian packages, unless they are there. Only root can, so others get the command.
set -eu
dpkg --status "$@" >/dev/null 2>&1 && exit
if [ "$(id -u)" != 0 ]; then
    echo "The tests need Debian's packages: run \`sudo apt-get install $*\`." >&2
    exit 1
fi
echo "Installing $*" >&2
apt-get update -qq >&2
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
