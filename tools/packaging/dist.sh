#!/usr/bin/env bash
# Makes the packages in dist/. Usage: dist.sh [linux] [headless] [windows], or all three.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022

version=$(sed -nE 's/^Version = "(.*)"/\1/p' FyneApp.toml)
icon=$(sed -nE 's/^Icon = "(.*)"/\1/p' FyneApp.toml)
dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

compile() { # OUTPUT [LINKER FLAGS]
  go build -trimpath -ldflags "-s -w ${2:-}" -o "$1" .
}

add_docs() { # FOLDER
  mkdir -p "$1/examples"
  cp -R LICENSE README.md docs "$1"
  find "$1" -name '*.sh' -delete
  cp assets/examples/*.pt2 "$1/examples"
}

linux() {
  local arch name tree deb
  arch=$(go env GOARCH)
  name=torchkiln-$version-linux-$arch
  tree=$stage/$name
  compile "$tree/bin/torchkiln"
  install -Dm644 tools/packaging/torchkiln.desktop -t "$tree/share/applications"
  install -Dm644 tools/packaging/torchkiln.xml -t "$tree/share/mime/packages"
  install -Dm644 "$icon" "$tree/share/icons/hicolor/256x256/apps/torchkiln.png"
  "$tree/bin/torchkiln" completion bash | install -Dm644 /dev/stdin "$tree/share/bash-completion/completions/torchkiln"
  "$tree/bin/torchkiln" completion zsh | install -Dm644 /dev/stdin "$tree/share/zsh/vendor-completions/_torchkiln"
  "$tree/bin/torchkiln" completion fish | install -Dm644 /dev/stdin "$tree/share/fish/vendor_completions.d/torchkiln.fish"
  add_docs "$tree/share/doc/torchkiln"

  deb=$stage/deb
  mkdir -p "$deb/DEBIAN" "$stage/debian"
  cp -R "$tree" "$deb/usr"
  mv "$deb/usr/share/doc/torchkiln/LICENSE" "$deb/usr/share/doc/torchkiln/copyright"
  touch "$stage/debian/control" # dpkg-shlibdeps insists on one
  cat >"$deb/DEBIAN/control" <<CONTROL
Package: torchkiln
Version: $version
Architecture: $arch
Maintainer: The Torchkiln authors
Section: devel
Priority: optional
Installed-Size: $(du -sk "$deb/usr" | cut -f1)
Depends: $(cd "$stage" && dpkg-shlibdeps -O "$deb/usr/bin/torchkiln" | sed 's/^shlibs:Depends=//')
Recommends: python3-pip
Description: turns PyTorch models into TensorRT engines
 Reads TorchScript, torch.export and ONNX files, shows their graphs, and
 builds TensorRT engines from them, in a window or on the command line.
 Run "torchkiln setup" once to fetch NVIDIA's TensorRT-RTX.
CONTROL
  dpkg-deb --root-owner-group -Zxz -z3 --build "$deb" "$dist/torchkiln_${version}_$arch.deb"

  cp tools/packaging/install.sh "$tree"
  tar -C "$stage" --owner=0 --group=0 -czf "$dist/$name.tar.gz" "$name"
}

headless() {
  for arch in amd64 arm64; do
    CGO_ENABLED=0 GOOS=linux GOARCH=$arch GOFLAGS="$(go env GOFLAGS) -tags=headless" \
      compile "$dist/torchkiln-headless-$version-linux-$arch"
  done
}

windows() (
  name=torchkiln-$version-windows-amd64
  export CGO_ENABLED=1 GOOS=windows GOARCH=amd64 CC=x86_64-w64-mingw32-gcc
  # A Windows program either has a console or has none, so there is one of each.
  compile "$stage/$name/torchkiln.exe"
  compile "$stage/$name/torchkiln-window.exe" -H=windowsgui
  add_docs "$stage/$name"
  rm -f "$dist/$name.zip"
  cd "$stage" && zip -qr "$dist/$name.zip" "$name"
)

[ $# -gt 0 ] || set -- linux headless windows
for kind in "$@"; do
  case $kind in
  linux | headless | windows) "$kind" ;;
  *) echo "usage: dist.sh [linux] [headless] [windows]" >&2 && exit 2 ;;
  esac
done
cd "$dist" && sha256sum torchkiln* | tee SHA256SUMS
