"""The training cases, and the client of crates/output/examples/training_server.rs."""

import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from load import EVAL_DIRECTORY, Case, build_text, load_cases, read_records
from score import normalize_line

Array = NDArray[np.float32]

ROOT = EVAL_DIRECTORY.parent
INTENT_DIRECTORY = ROOT / "bench/curation"
CACHE_DIRECTORY = ROOT / ".tools/training"
FOLD_COUNT = 5
CORPUS_SETS = {"dev-agent": "agent", "dev-public": "logs", "dev-own": "logs"}
# The `kind` of the texts that each section of broad.txt is paired with.
BROAD_KINDS = {"source": "code", "diff": "diff", "prose": "doc", "data": "json", "log": "log"}


def get_fold(case: Case) -> int:
    """Return the fold of the case's project. bench/curation/train.py uses the same hash."""
    return zlib.crc32(case["source"].split(":")[1].lower().encode()) % FOLD_COUNT


def run_cached(cache_name: str, *command: str | Path) -> Path:
    """Return the path of the stdout of the Python script `command`, running it on a cache miss."""
    path = CACHE_DIRECTORY / cache_name
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        path.write_bytes(subprocess.check_output([sys.executable, *command]))
    return path


def read_sections(name: str) -> list[tuple[str, str]]:
    """Return each row of the file `name` with the `= heading` above it."""
    rows, heading = [], ""
    for line in (INTENT_DIRECTORY / name).read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            heading = line[2:]
        elif line and not line.startswith("#"):
            rows.append((heading, line))
    return rows


def load_source_cases(name: str) -> list[Case]:
    """Load a file of `gold ranges | intent` rows under `= package path` headings."""
    cases: list[Case] = []
    for heading, row in read_sections(name):
        (package, path), (ranges, intent) = heading.split(), row.split(" | ")
        gold = [[int(end) for end in ends.split("-")] for ends in ranges.split()]
        text = build_text(package, path, None, None).decode()
        case: Case = {"id": f"{path}:{intent}", "source": f"sources:{package}", "kind": "code"}
        cases.append(case | {"tool": "read", "path": path, "text": text, "intent": intent})
        cases[-1]["gold"] = gold
    return cases


def build_broad_cases(cases: list[Case]) -> list[Case]:
    """Pair each intent of broad.txt with one text of `cases`. Every line is gold."""
    broad_cases = []
    for heading, intent in read_sections("broad.txt"):
        candidates = [
            case
            for case in cases
            if case["kind"] == BROAD_KINDS[heading] and 6000 < len(case["text"]) < 45_000
        ]
        case = candidates[zlib.crc32(intent.encode()) % len(candidates)]
        gold = [[1, case["text"].count("\n") + 1]]
        broad_cases.append(case | {"id": intent, "intent": intent, "gold": gold})
    return broad_cases


def convert_regression(case: Case) -> Case:
    """Label the lines that contain a required string. Cases of one program share a fold."""
    gold = [
        [number, number]
        for number, line in enumerate(case["text"].split("\n"), 1)
        if any(required in line for required in case["must_contain"])
    ]
    program = (case.get("command") or case["path"]).split()[0]
    return case | {"gold": gold, "kind": "log", "source": f"regressions:{program}"}


def load_training_cases(data_directory: Path) -> list[Case]:
    """Return all cases. The `set` of each names its row in the result table."""
    corpus = data_directory / "corpus"
    sets: dict[str, list[Case]] = {"agent": [], "logs": []}
    for name, set_name in CORPUS_SETS.items():
        path = run_cached(f"{name}.jsonl", corpus / "load.py", corpus / f"{name}.jsonl.gz")
        sets[set_name] += read_records(path)
    paths = sorted((EVAL_DIRECTORY / "cases").glob("*.jsonl"))
    sets["eval"] = [case for path in paths for case in load_cases(path)]
    sets["runs"] = list(load_cases(INTENT_DIRECTORY / "runs.jsonl.gz"))
    names = ["sources.txt", "narrow.txt", "described.txt"]
    sets["sources"] = [case for name in names for case in load_source_cases(name)]
    sets["broad"] = build_broad_cases(sets["agent"] + sets["eval"])
    regressions = read_records(EVAL_DIRECTORY / "regressions.jsonl.gz")
    sets["regressions"] = [convert_regression(case) for case in regressions]
    return [case | {"set": name} for name, cases in sets.items() for case in cases]


def group_gold_lines(case: Case) -> list[list[int]]:
    """Return, for each distinct scored gold line, the numbers of all lines that equal it."""
    lines = [normalize_line(line) for line in case["text"].split("\n")]
    groups: dict[str, list[int]] = {
        line: []
        for first, last in case["gold"]
        for line in lines[first - 1 : last]
        if re.search(r"[^\W_]", line)
    }
    for number, line in enumerate(lines, 1):
        if line in groups:
            groups[line].append(number)
    return list(groups.values())


class Server:
    """The selector in a child process. $TRAINING_SERVER names a prebuilt executable."""

    def __init__(self) -> None:
        options = ["--release", "--package", "thresh-output", "--example", "training_server"]
        executable = os.environ.get("TRAINING_SERVER")
        command = [executable] if executable else ["cargo", "run", "--quiet", *options]
        process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        self.process, self.stdin, self.stdout = process, process.stdin, process.stdout

    def send_case(self, case: Case, **options: Any) -> dict[str, Any]:
        """Return the response to `case`. The rows that follow it are under the key `rows`."""
        self.stdin.write(json.dumps(case | options).encode() + b"\n")
        self.stdin.flush()
        response: dict[str, Any] = json.loads(self.stdout.readline())
        rows = np.frombuffer(self.stdout.read(response.get("bytes", 0)), np.float32)
        return response | {"rows": rows}

    def set_weights(self, **weights: list[float]) -> None:
        """Replace the weights for all later cases."""
        self.send_case({"text": "", "intent": "", "tool": "bash"}, weights=weights)
