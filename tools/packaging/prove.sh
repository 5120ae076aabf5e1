#!/usr/bin/env bash
# Installs Torchkiln in three ways, outside the checkout, and has each set itself up in an empty home folder and
# build an engine. The system is not changed: dpkg installs into a scratch root.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
version=$(sed -nE 's/^Version = "(.*)"/\1/p' "$checkout/FyneApp.toml")
arch=$(go env GOARCH)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# A mirror or proxy that the user has set for pip must hold in the empty home folders too.
if [ -f "${XDG_CONFIG_HOME:-$HOME/.config}/pip/pip.conf" ]; then
  export PIP_CONFIG_FILE=${PIP_CONFIG_FILE:-${XDG_CONFIG_HOME:-$HOME/.config}/pip/pip.conf}
fi

main_job() ( # NAME EXECUTABLE MODEL
  echo "== $1"
  export HOME=$scratch/home-$1
  unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME TORCHKILN_TENSORRT
  mkdir "$HOME" && cd "$HOME"
  [ "$(LANG=C.UTF-8 "$2" --version 2>&1)" = "torchkiln $version" ]
  "$2" setup
  "$2" build "$3" -o example.engine
  "$2" inspect example.engine | grep TensorRT
)

mkdir -p root/var/lib/dpkg
PATH=$PATH:/usr/sbin:/sbin dpkg --root="$scratch/root" --log=/dev/null --force-not-root --force-depends \
  --install "$checkout/dist/torchkiln_${version}_$arch.deb" 2>dpkg.log || { cat dpkg.log && exit 1; }
desktop-file-validate root/usr/share/applications/torchkiln.desktop
main_job deb "$scratch/root/usr/bin/torchkiln" "$scratch/root/usr/share/doc/torchkiln/examples/resnet.pt2"

tar -xf "$checkout/dist/torchkiln-$version-linux-$arch.tar.gz"
"torchkiln-$version-linux-$arch/install.sh" "$scratch/my prefix"
desktop-file-validate "my prefix/share/applications/torchkiln.desktop"
main_job tarball "$scratch/my prefix/bin/torchkiln" "$scratch/my prefix/share/doc/torchkiln/examples/resnet.pt2"

git clone -q "file://$checkout" clone
(cd clone && GOBIN=$scratch/go-bin go install -trimpath .)
mv clone/assets/examples/resnet.pt2 . && rm -rf clone
main_job clone "$scratch/go-bin/torchkiln" "$scratch/resnet.pt2"

echo "The package, the tarball and the clone each built an engine."
