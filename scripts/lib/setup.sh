# shellcheck shell=bash
# Installs what the other scripts need, if it is missing. They source this file.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

BUILD_PACKAGES=(make gcc libc6-dev clang libbpf-dev libelf-dev libdw-dev zlib1g-dev
    liblzma-dev libiberty-dev libjansson-dev libcurl4-openssl-dev libevent-dev libseccomp-dev)

# shellcheck disable=SC2034 # the scripts that source this use it
LINT_PACKAGES=(clang-format clang-tidy libcmocka-dev shellcheck black flake8 golang-go yamllint)
TEST_PACKAGES=(libcmocka-dev python3-pytest python3-pytest-xdist golang-go util-linux strace wrk gdb
    libc6-dbg xz-utils openssl binutils binutils-aarch64-linux-gnu qemu-system-x86 qemu-system-arm
    busybox-static cpio chromium chromium-driver python3-selenium python3-jsonschema
    fonts-dejavu-core zsh man-db shellcheck libdevel-nytprof-perl podman buildah runc catatonit
    python3-yaml dpkg-dev procps systemd ca-certificates libclang-rt-dev mono-runtime
    libmonosgen-2.0-1 libmono-system-core4.0-cil musl-tools libc6-arm64-cross libfuse3-dev
    lintian debootstrap e2fsprogs)

die() {
    echo "$0: $*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and sudo is not installed; run it as root"
    fi
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "$0: not a Debian system; going on as if these were installed: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2 </dev/null
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

has_sdk() {
    [[ $(dotnet --list-sdks 2>/dev/null) =~ (^|$'\n')[1-9][0-9]\. ]]
}

# Puts a .NET SDK, version 10 or later, on PATH.
need_dotnet() {
    export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    has_sdk && return
    local home=$ROOT/build/dotnet-sdk
    export PATH=$home/lib/dotnet:$PATH DOTNET_ROOT=$home/lib/dotnet
    has_sdk && return
    echo "Installing the .NET SDK in $home" >&2
    mkdir -p "$ROOT/build"
    if command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$home" -c conda-forge 'dotnet-sdk=10' >&2
    else
        need_packages curl ca-certificates libssl-dev libstdc++6
        curl -fsSL https://dot.net/v1/dotnet-install.sh -o "$ROOT/build/dotnet-install.sh"
        bash "$ROOT/build/dotnet-install.sh" --channel 10.0 --install-dir "$DOTNET_ROOT" >&2
    fi
    hash -r
    has_sdk || die "could not install a .NET SDK; install version 10 and put dotnet on PATH"
}

need_bpftool() {
    "$ROOT/scripts/find-bpftool" >/dev/null && return
    # Ubuntu has it among the tools of each kernel.
    if [[ " $(distributions) " == *" ubuntu "* ]]; then
        need_packages linux-tools-generic
    fi
    "$ROOT/scripts/find-bpftool" >/dev/null || need_packages bpftool
}

# This one, and those that it is like.
distributions() {
    sed -n 's/^ID\(_LIKE\)\?=//p' /etc/os-release | tr -d "\"'" | xargs
}

has_build_tools() {
    local headers=(bpf/libbpf.h libelf.h elfutils/libdw.h zlib.h lzma.h jansson.h curl/curl.h
        event2/event.h seccomp.h)
    command -v make >/dev/null && command -v "${CLANG-clang}" >/dev/null &&
        { [[ ${BPFTOOL-} ]] || "$ROOT/scripts/find-bpftool" >/dev/null; } &&
        printf '#include <%s>\n' "${headers[@]}" | ${CC-cc} -E - >/dev/null 2>&1 &&
        [[ $(${CC-cc} -print-file-name=libiberty.a) == /* ]]
}

name_build_packages() {
    local devel="libbpf-devel zlib-devel xz-devel binutils-devel libcurl-devel libevent-devel"
    devel+=" libseccomp-devel"
    case " $(distributions) " in
    *" fedora "* | *" rhel "*)
        echo "dnf install make gcc clang bpftool elfutils-devel jansson-devel $devel"
        ;;
    *" suse "*)
        echo "zypper install make gcc clang bpftool libelf-devel libdw-devel libjansson-devel $devel"
        ;;
    *" arch "*)
        echo "pacman -S make gcc clang bpf libbpf libelf zlib xz binutils jansson curl libevent" \
            "libseccomp"
        ;;
    *) echo "install what Debian calls bpftool ${BUILD_PACKAGES[*]}" ;;
    esac
}

build() {
    if command -v dpkg-query >/dev/null; then
        need_packages "${BUILD_PACKAGES[@]}"
        need_bpftool
    elif ! has_build_tools; then
        die "the build lacks a tool or a library; as root, $(name_build_packages)"
    fi
    make -s -C "$ROOT" -j"$(nproc)" "$@" >&2
}

# shellcheck disable=SC2034 # for the programs in tests/ that pytest does not start
TEST_MODULES=$ROOT/tests/harness:$ROOT/tests/oracles:$ROOT/tests/scenarios

# The tests load BPF, so they run as root.
run_pytest() {
    need_packages "${TEST_PACKAGES[@]}"
    command -v node >/dev/null || need_packages nodejs
    need_dotnet
    as_root env "PATH=$PATH" "CI=${CI-}" "DOTNET_ROOT=${DOTNET_ROOT-}" PYTHONDONTWRITEBYTECODE=1 \
        /usr/bin/python3 -m pytest "$@"
}
