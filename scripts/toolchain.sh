# Sourced from the repository's root: checks for Rust and Node, and installs Pi and the linters.
exit_with_error() {
  echo "$1" >&2
  exit 1
}

command -v cargo >/dev/null || exit_with_error "Rust is missing: install it with rustup, then run this again."
node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null ||
  exit_with_error "Node 26 or later is missing: install it, then run this again."

[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund

# Installs cargo-deny under .tools/, prebuilt where micromamba is available.
install_cargo_deny() {
  export PATH="$PATH:$PWD/.tools/cargo-deny/bin"
  if command -v cargo-deny >/dev/null; then
    return
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/.tools/cargo-deny" --channel conda-forge cargo-deny
  else
    cargo install --locked --root .tools/cargo-deny cargo-deny
  fi
}
