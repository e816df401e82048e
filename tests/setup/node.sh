# shellcheck shell=sh
# Puts a Node that OpenClaw supports on PATH, and defines how npm packages are installed into
# target/tools. Source it from the repository's root.

mkdir -p target/tools
# npm refuses a prefix that has a symbolic link in it.
tools=$(realpath target/tools)

node_is_suitable() {
    node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major === 24 && minor >= 16 ? 0 : 1)' 2>/dev/null
}

if ! node_is_suitable; then
    PATH=$tools/node/bin:$PATH
    export PATH
fi
if ! node_is_suitable; then
    if ! command -v micromamba >/dev/null; then
        echo "This needs Node 24.16 or a later 24.x on PATH, or micromamba to install it." >&2
        exit 1
    fi
    echo "Installing Node 24.16 into target/tools/node" >&2
    micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge nodejs=24.16 >&2
    hash -r
fi

# install_packages DIRECTORY: installs what its lock file pins, unless that is already done.
install_packages() {
    into=$tools/$(basename "$1")
    cmp -s "$1/package-lock.json" "$into/installed.json" && return
    echo "Installing $1 into target/tools" >&2
    mkdir -p "$into"
    cp "$1/package.json" "$1/package-lock.json" "$into"
    npm ci --prefix "$into" --ignore-scripts --no-audit --no-fund --loglevel=error >&2
    cp "$1/package-lock.json" "$into/installed.json"
}

# The MCP client and the linters, where the tests' imports find them.
install_test_packages() {
    install_packages tests/e2e
    ln -sfn ../../target/tools/e2e/node_modules tests/e2e/node_modules
}

# install_openclaw VERSION
install_openclaw() {
    install_packages "tests/setup/openclaw-$1"
}
