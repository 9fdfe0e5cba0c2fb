#!/usr/bin/env bash
# install.sh FOLDER: installs this checkout, DSH and the test tools on the machine that build.sh made there.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$(realpath "$1")/root

# A build leaves files behind that would get into the next one, so it runs on a copy.
rm -rf "$root/wheel" "$root/source"
mkdir "$root/source"
cp -r "$here"/../../{dsh_git,docs,pyproject.toml,README.md} "$root/source"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$root/wheel" "$root/source"
wheel=$(basename "$root"/wheel/*.whl)
if ! cmp -s "$here/../../pyproject.toml" "$root/installed.toml"; then
    # Linux's pip judges markers as Linux, so it would leave out colorama.
    python3 -m pip install --quiet --upgrade --target "$root/win/Lib/site-packages" --platform win_amd64 \
        --python-version 3.11 --only-binary=:all: "$root/wheel/$wheel[test]" pip colorama
    cp "$here/../../pyproject.toml" "$root/installed.toml"
fi
# Only Windows' own pip makes git-dsh.exe.
"$here/run.sh" "$1" python -m pip install --quiet --no-index --no-deps --force-reinstall "Z:/wheel/$wheel"
