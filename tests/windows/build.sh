#!/usr/bin/env bash
# build.sh FOLDER: makes a Windows machine under Wine, with Python, Git and a shell. Run it as root on Debian 12.
# It takes about eight minutes and 3 GB. A step that is done is not repeated.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
here=$(dirname "$(realpath "$0")")
folder=$(realpath -m "$1")
root=$folder/root
programs=$root/win/Library/bin
scratch=$folder/scratch

install_build_tools() {
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends bubblewrap debootstrap dpkg-dev make \
        gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev golang-go golang-mvdan-sh-dev
}

# Debian 13 has Wine 10. Wine 8 can neither start DSH nor load the scanner.
install_wine() {
    rm -rf "$root"
    debootstrap --variant=minbase trixie "$root"
    chroot "$root" apt-get install -y -qq --no-install-recommends wine wine64
}

install_python() {
    micromamba create --quiet --yes --prefix "$root/win" --platform win-64 --channel conda-forge python=3.11
    rm -rf "$root/win/lib" # Windows would take it for Lib.
}

build_git() {
    rm -rf "$scratch/git"
    mkdir -p "$scratch/git/lists/partial"
    cd "$scratch/git"
    sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >source.sources
    local only_sources=(-o "Dir::Etc::SourceList=$PWD/source.sources" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists")
    apt-get -qq "${only_sources[@]}" update
    apt-get -qq "${only_sources[@]}" source git
    cd git-*/
    # MinGW's headers have names in lower case, and Git's look for a terminal crashes on Wine's pipes.
    sed -i 's/<NTSecAPI.h>/<ntsecapi.h>/; s/<Psapi.h>/<psapi.h>/; s/<tlHelp32.h>/<tlhelp32.h>/' wrapper.c compat/win32/*.c
    sed -i 's/-DDETECT_MSYS_TTY//; s/-fstack-protector-strong//' config.mak.uname
    local target=x86_64-w64-mingw32
    make --silent --jobs "$(nproc)" git.exe uname_S=MINGW MSYSTEM=MINGW64 CFLAGS=-w USE_LIBPCRE= \
        NO_CURL=1 NO_OPENSSL=1 NO_GETTEXT=1 NO_ICONV=1 CC=$target-gcc AR=$target-ar RC="$target-windres -O coff"
    for name in git git-upload-pack git-receive-pack; do
        cp git.exe "$programs/$name.exe"
    done
    cp "/usr/$target/lib/zlib1.dll" "$programs"
}

build_shell() {
    # Debian's copy of this package has no Windows half.
    mkdir -p "$scratch/go/src/golang.org/x/term"
    printf 'package term\n\nfunc IsTerminal(int) bool { return false }\n' >"$scratch/go/src/golang.org/x/term/term.go"
    GO111MODULE=off GOPATH="$scratch/go:/usr/share/gocode" GOCACHE="$scratch/go/cache" GOOS=windows \
        /usr/bin/go build -o "$programs/sh.exe" "$here/shell.go"
    cp "$programs/sh.exe" "$programs/env.exe" # For `#!/usr/bin/env sh`, Git runs `env SCRIPT`.
}

mkdir -p "$scratch"
for step in install_build_tools install_wine install_python build_git build_shell; do
    if [ ! -e "$scratch/$step.done" ]; then
        ("$step") >/dev/null
        touch "$scratch/$step.done"
    fi
done
