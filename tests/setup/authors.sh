#!/bin/sh
# Installs authors' packages, and the toolchain of Creel 0.1.0's JavaScript, into target/tools.
set -eu
cd "$(dirname "$0")/../.."
. tests/setup/node.sh
. tests/setup/python.sh
install_packages tests/setup/jco-1.42.0
install_python_packages python-authors tests/setup/python-authors.txt
