# shellcheck shell=bash
# Runs on a host that cannot see the app. It gets the app from the master, once for the host, and starts it.
#
# The master puts these variables in front of the script, and hands it over as it does the ticket, never as an argument.
# shellcheck disable=SC2154 # build, app, addresses, port, password and secret
set -euo pipefail
unset BSP_FETCH_APP

fail() {
  echo "bsp: error: $HOSTNAME cannot see $app, and $1" >&2
  exit 2
}

# Saves the archive in the draft. It fails unless the master is at that address, and vouches for the archive.
download_from() {
  local proof
  # shellcheck disable=SC2016
  timeout 3 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$port" 2>/dev/null || return 1
  {
    printf '%s %s\n' "$password" "$HOSTNAME" >&3
    IFS= read -r -t 120 proof <&3 || return 1
    cat <&3 >"$draft/app.tar" || return 1
  } 3<>"/dev/tcp/$1/$port"
  [[ $({ printf %s "$secret" && sha256sum <"$draft/app.tar"; } | sha256sum) == "$proof" ]]
}

cache=${TMPDIR:-/tmp}/bsp-apps-$UID
draft=$cache/draft
mkdir -m 700 "$cache" 2>/dev/null || true
[[ -d $cache && -O $cache && ! -L $cache ]] || fail "$cache is not a folder of this user's"
{
  flock 8
  if [[ ! -d $cache/$build ]]; then
    # Builds that no job has used for a week make room.
    find "$cache" -mindepth 1 -maxdepth 1 -type d \( -mtime +7 -o -name draft \) -exec rm -rf {} +
    mkdir -p "$draft/tree"
    has_it=false
    for address in "${addresses[@]}"; do download_from "$address" && has_it=true && break; done
    $has_it || fail "has got no whole copy from the master at ${addresses[*]}"
    tar --extract --no-same-owner --file "$draft/app.tar" --directory "$draft/tree"
    mv "$draft/tree" "$cache/$build"
    rm -r "$draft"
  fi
  touch "$cache/$build"
} 8>"$cache/lock"
LD_LIBRARY_PATH=$cache/$build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$cache/$build/bin/${app##*/}"
