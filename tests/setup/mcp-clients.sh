#!/bin/sh
# Installs other people's MCP clients, and the tool that reads .mcpb bundles, into target/tools.
set -eu
cd "$(dirname "$0")/../.."
. tests/setup/node.sh
. tests/setup/python.sh
install_packages tests/setup/mcp-clients
install_python_packages python-mcp tests/setup/python-mcp.txt
