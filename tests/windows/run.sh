#!/usr/bin/env bash
# run.sh FOLDER COMMAND...: runs a Windows command on the machine that build.sh made there.
# The checkout is Z:\checkout, and the temporary folder is on C:. There is no network, and whatever it starts ends with it.
set -euo pipefail
root=$(realpath "$1")/root
shift
# Python cannot start under Wine on a redirected file, so it gets pipes.
script='mkdir -p ~/.wine; wineserver --persistent; wine wineboot &>/dev/null; true | wine "$@" 2>&1 | cat; status=$?; wineserver --kill; exit $status'
exec bwrap --bind "$root" / --bind "$(dirname "$0")/../.." /checkout --chdir /checkout --dev /dev --proc /proc \
    --unshare-net --unshare-pid --die-with-parent --clearenv \
    --setenv PATH /usr/bin --setenv HOME /root --setenv LANG C.UTF-8 --setenv XDG_RUNTIME_DIR /tmp \
    --setenv WINEDEBUG -all --setenv WINEDLLOVERRIDES mscoree,mshtml= \
    --setenv WINEPATH 'Z:\win;Z:\win\Scripts;Z:\win\Library\bin' \
    bash -o pipefail -c "$script" run.sh "$@"
