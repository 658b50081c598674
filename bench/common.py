"""What the Python benchmarks and fitting scripts share."""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
THRESH = os.environ.get("THRESH_BIN") or str(ROOT / "target/release/thresh")


def need_libraries(*requirements):
    """Starts this program again in a virtual environment under .tools/ that has these libraries."""
    folder = TOOLS / "python"
    if Path(sys.prefix).resolve() == folder.resolve():
        return
    python = folder / "bin/python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *requirements], check=True)
    os.execv(python, [python, *sys.argv])


def example(package, name):
    """The command that builds and runs one of a crate's examples."""
    build = ["--release", "--locked", "--manifest-path", ROOT / "Cargo.toml", "--package", package, "--example", name]
    return ["cargo", "run", "--quiet", *build]


class Server:
    """A program that answers each line of JSON with another."""

    def __init__(self, command):
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, request):
        self.child.stdin.write(json.dumps(request).encode() + b"\n")
        self.child.stdin.flush()

    def ask(self, request):
        self.send(request)
        return json.loads(self.child.stdout.readline())


def timed(work, *arguments):
    """What `work` returns, and the seconds that it took."""
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def table(title, header, rows):
    """Prints a Markdown table."""
    print(f"\n### {title}\n")
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
