# shellcheck shell=bash
# Packs an app for hosts that cannot see it: pack-app.sh FOLDER APP LIBRARIES MODULE...
#
# FOLDER is empty, and gets app.tar with the app, the modules, and every library that these need. LIBRARIES is the
# folder of bsp's own, below which the modules lie. FOLDER also gets "proof", a checksum of the archive that only one
# who knows the secret on stdin can make.
set -euo pipefail
folder=$1 app=$2 libraries=$3
shift 3
read -r secret

mkdir -p "$folder/tree/bin" "$folder/tree/lib/bsp/io"
ln -s "$app" "$folder/tree/bin/"
for module in "$@"; do ln -s "$module" "$folder/tree/lib/${module#"$libraries"/}"; done
# The C library must be the host's own, and so must NVIDIA's, which belong with its driver.
hosts_own='^(ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl)\.so|libcu|libnv)'
LC_ALL=C ldd "$app" "$@" | sed -nE 's/^\t(\S+) => (.+) \(0x[0-9a-f]+\)$/\1 \2/p' | while read -r name path; do
  [[ $name =~ $hosts_own && $name != libcurl* ]] || ln -sf "$path" "$folder/tree/lib/$name"
done
tar --create --dereference --file "$folder/app.tar" --directory "$folder/tree" .
{ printf %s "$secret" && sha256sum <"$folder/app.tar"; } | sha256sum >"$folder/proof"
