# Set-up shared by scripts/test, scripts/demo and .ci/run. Source it from the repository's root.

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Installs whichever of the named Debian packages are missing.
install_packages() {
    local package missing=() sudo=()
    for package in "$@"; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q ' installed$' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    command -v apt-get >/dev/null || fail "Install your system's equivalents of: ${missing[*]}"
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

create_venv() {
    [ ! -x .venv/bin/pip ] || return 0
    command -v python3 >/dev/null && python3 -c 'import ensurepip' 2>/dev/null ||
        install_packages python3-venv
    python3 -m venv .venv
}

# Puts wheelkit in .venv, and keeps it and the compiled hook up to date.
set_up_venv() {
    create_venv
    if ! cmp -s pyproject.toml .venv/installed.toml; then
        echo "Installing wheelkit into .venv" >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check -e '.[dev]'
        cp pyproject.toml .venv/installed.toml
    elif [ ! -d wheelkit/proxy/compiled ] ||
        [ -n "$(find hooks -type f -not -name '*.pyc' -newer .venv/installed.toml)" ]; then
        .venv/bin/python hooks/build/build_hook.py
        .venv/bin/python hooks/build/build_audit.py
        touch .venv/installed.toml
    fi
    # Where Python is told not to write bytecode, every start of wheelkit would compile it again.
    .venv/bin/python -m compileall -q wheelkit
}

set_up_test_tools() {
    command -v micromamba >/dev/null || command -v mamba >/dev/null || command -v conda >/dev/null ||
        fail "The tests take CPython and Apple's linker and tools from conda-forge. They need" \
            "micromamba, mamba or conda on PATH. micromamba is a single file; to install it, see" \
            "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    # Elsewhere the tests themselves name any tool that is missing.
    command -v dpkg-query >/dev/null || return 0
    local packages=(binutils g++ unzip)
    # For the projects that are built from source, and for their libraries' licences.
    packages+=(python3-dev pkg-config libffi-dev libyaml-dev libpq-dev libxml2-dev libxslt1-dev rpm)
    if [ "$(uname -m)" = x86_64 ]; then
        packages+=(wine wine64 gcc-mingw-w64-x86-64-win32 qemu-user libc6-arm64-cross musl)
        packages+=(libc6-i386-cross libc6-s390x-cross clang-tools-19)
    fi
    install_packages "${packages[@]}"
    # Any recent version will do, and not every release of a distribution has this one.
    compgen -c llvm-readobj >/dev/null || install_packages llvm-19 || install_packages llvm
}
