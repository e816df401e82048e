# shellcheck shell=sh
# Defines how Python packages are installed into target/tools. Source it from the repository's root.

# install_python_packages NAME REQUIREMENTS: puts the programs that the file pins on PATH.
install_python_packages() {
    venv=$PWD/target/tools/$1
    if ! cmp -s "$2" "$venv/installed.txt"; then
        echo "Installing $2 into target/tools" >&2
        python3 -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
        cp "$2" "$venv/installed.txt"
    fi
    PATH=$venv/bin:$PATH
}

install_componentize_py() {
    install_python_packages componentize-py host/templates/python/common/requirements.txt
}
