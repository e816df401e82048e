#!/bin/sh
# Installs PowerContext, and what serves a small embedding model, into target/tools/powercontext.
# Needs Python 3.11 or later.
set -eu
cd "$(dirname "$0")/../.."
. tests/setup/python.sh
install_python_packages powercontext tests/setup/powercontext.txt
