#!/bin/sh
# Installs Torchkiln from its unpacked tarball. Usage: ./install.sh [PREFIX], which is ~/.local unless given.
set -eu
here=$(dirname "$0")
prefix=${1:-$HOME/.local}
mkdir -p "$prefix"
prefix=$(cd "$prefix" && pwd)

cp -R --remove-destination "$here/bin" "$here/share" "$prefix"
# A desktop's PATH may lack the prefix.
EXEC="Exec=\"$prefix/bin/torchkiln\" %f" awk '/^Exec=/ { $0 = ENVIRON["EXEC"] } 1' \
  "$here/share/applications/torchkiln.desktop" >"$prefix/share/applications/torchkiln.desktop"
if command -v update-mime-database >/dev/null; then update-mime-database "$prefix/share/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$prefix/share/applications"; fi
echo "Installed. Next: $prefix/bin/torchkiln setup"
