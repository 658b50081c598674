# Sourced from the repository's root: installs and runs the Python tools for eval/.

# Installs eval/requirements.txt in a virtual environment under .tools/, and puts it on PATH.
install_python_tools() {
  local environment="$PWD/.tools/python"
  if ! cmp -s eval/requirements.txt "$environment/requirements.txt"; then
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "Python 3.11 or later is missing: install it, then run this again." >&2
      exit 1
    fi
    python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --no-compile --disable-pip-version-check -r eval/requirements.txt
    cp eval/requirements.txt "$environment/"
  fi
  export PATH="$environment/bin:$PATH"
}

# Lints and type-checks eval/. mypy runs per directory, because module names repeat across directories.
lint_python() {
  local directory
  install_python_tools
  ruff check eval
  ruff format --check eval
  for directory in $(find eval -name '*.py' -exec dirname {} \; | sort -u); do
    mypy --strict --config-file eval/mypy.ini "$directory"/*.py
  done
}
