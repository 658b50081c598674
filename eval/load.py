"""Load curation cases. As a program: print the cases of the given files, with their text.

A case without `text` refers to a registry package. Its text is rebuilt from the package and
verified against `sha256`. No code of the package is executed.
"""

import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

Case = dict[str, Any]

EVAL_DIRECTORY = Path(__file__).resolve().parent
CACHE_DIRECTORY = Path(
    os.environ.get("CORPUS_CACHE") or EVAL_DIRECTORY.parent / ".tools" / "corpus"
).resolve()


def download_package(specifier: str, directory: Path) -> Path:
    """Extract the package `specifier` under `directory` and return its root."""
    registry, name = specifier.split(":", 1)
    root = directory / "package"

    def run_client(*command: str) -> None:
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)

    if registry == "pypi":
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--platform=any"]
        run_client(sys.executable, "-m", "pip", "download", *options, name)
        shutil.unpack_archive(next(directory.glob("*.whl")), root, "zip")
        return root
    if registry == "npm":
        run_client("npm", "pack", "--silent", "--ignore-scripts", name)
        archive_path = next(directory.glob("*.tgz"))
    elif registry == "crate":
        run_client("cargo", "info", "--quiet", "--registry", "crates-io", name)
        cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        root = directory / name.replace("@", "-")
        archive_path = next(cargo_home.glob(f"registry/cache/*/{root.name}.crate"))
    else:
        raise ValueError(f"{specifier}: the registry must be npm, pypi or crate")
    with tarfile.open(archive_path) as archive:
        archive.extractall(directory, filter="data")
    return root


def get_package_directory(specifier: str) -> Path:
    """Return the cached root of the package `specifier`, downloading it on a cache miss."""
    destination = CACHE_DIRECTORY / re.sub(r"[^\w.-]+", "-", specifier)
    if not destination.is_dir():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory:
            download_package(specifier, Path(directory)).rename(destination)
    return destination


def search_files(root: Path, path: str, pattern: str) -> bytes:
    """Return the output of `grep -rnE pattern path` in `root`, with files in sorted order."""
    expression = re.compile(pattern.encode())
    return b"".join(
        b"%s:%d:%s\n" % (file.relative_to(root).as_posix().encode(), line_number, line)
        for file in sorted((root / path).rglob("*"), key=str)
        if file.is_file()
        for line_number, line in enumerate(file.read_bytes().split(b"\n"), 1)
        if expression.search(line)
    )


def diff_directories(old_directory: Path, new_directory: Path, path: str) -> bytes:
    """Return the Git diff of the subdirectory `path` between two package roots."""
    with tempfile.TemporaryDirectory() as directory:
        for side, root in (("a", old_directory), ("b", new_directory)):
            shutil.copytree(root / path, Path(directory, side, path), copy_function=shutil.copyfile)
        options = ["--no-index", "--no-prefix", "--no-renames", "--abbrev=7"]
        return subprocess.run(
            ["git", "diff", *options, "a", "b"],
            cwd=directory,
            env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
            stdout=subprocess.PIPE,
            check=False,
        ).stdout


@cache
def build_text(package: str, path: str, pattern: str | None, base_package: str | None) -> bytes:
    """Return a file of `package`, a search for `pattern`, or a diff from `base_package`."""
    root = get_package_directory(package)
    if pattern:
        return search_files(root, path, pattern)
    if base_package:
        return diff_directories(get_package_directory(base_package), root, path)
    return (root / path).read_bytes()


def read_records(path: Path) -> list[Case]:
    """Parse the JSON Lines file `path`, which may be gzip-compressed."""
    data = path.read_bytes()
    if path.suffix == ".gz":
        data = gzip.decompress(data)
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def load_cases(path: Path) -> Iterator[Case]:
    """Yield the cases of `path`, each with its `text`."""
    for case in read_records(path):
        if "text" not in case:
            if "package" not in case:
                raise ValueError(f"{case['id']}: the case has neither text nor package")
            data = build_text(
                case["package"], case["path"], case.get("grep"), case.get("base_package")
            )
            digest = hashlib.sha256(data).hexdigest()
            if digest != case["sha256"]:
                raise ValueError(f"{case['id']}: sha256 is {digest}, expected {case['sha256']}")
            case["text"] = data.decode("utf-8", "replace")
        yield case


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        for loaded_case in load_cases(Path(argument)):
            print(json.dumps(loaded_case))
