#!/usr/bin/env bash
# Runs every fuzz test in turn. Usage: fuzz.sh DURATION [PATTERN]
set -euo pipefail

git grep -E '^func Fuzz\w+\(' -- '*_test.go' | sed -E 's|/[^/:]*:func (Fuzz\w+).*| \1|' | grep -E "${2:-.}" |
  while read -r package name; do
    echo "== $name in $package"
    go test -tags headless -run '^$' -fuzz "^$name\$" -fuzztime "$1" -fuzzminimizetime 2s "./$package"
  done
