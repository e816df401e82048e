#!/bin/sh
# Installs other people's MCP servers, and uvx, into target/tools.
set -eu
cd "$(dirname "$0")/../.."
. tests/setup/node.sh
. tests/setup/python.sh
install_packages tests/setup/mcp-servers
install_python_packages python-servers tests/setup/python-servers.txt
