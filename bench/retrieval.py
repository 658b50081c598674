#!/usr/bin/env python3
"""Score `thresh read DIRECTORY` beside ripgrep and semble, then on the cases in eval/retrieval.

DATA holds retrieval/ (dev.jsonl, score.py and peers/), and REPOS_DIR the checkouts that its checkout.py makes. This needs
`rg` and retrieval/peers/requirements.txt. semble reads its model's name from SEMBLE_MODEL_NAME.
"""

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
THRESH = os.environ.get("THRESH_BIN") or str(ROOT / "target/release/thresh")
METHODS = ["thresh", "ripgrep", "semble"]
Row = dict[str, Any]


def load_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def compute_mean(rows: list[Row], key: str) -> float | str:
    values = [row[key] for row in rows if row.get(key) is not None]
    return statistics.fmean(values) if values else "-"


def score_method(method: str, data_directory: Path, cases_path: Path, repos_directory: Path) -> None:
    """Run score.py for `method`, and print its row of the table."""
    is_peer = method != "thresh"
    peer_command = [sys.executable, str(data_directory / f"peers/run_{method}.py")]
    command = peer_command if is_peer else [THRESH, "read", "{repo}", "--intent={query}"]
    details_path = cases_path.with_name("details.jsonl")
    options = ["--server"] * is_peer + ["--details", str(details_path), str(cases_path), str(repos_directory)]
    scorer = [sys.executable, str(data_directory / "score.py")]
    subprocess.run([*scorer, *options, "--", *command], stdout=subprocess.DEVNULL, check=True)
    rows = load_rows(details_path)
    means = [compute_mean(rows, key) for key in ("ndcg", "files", "lines")]
    token_count = round(statistics.fmean(row["tokens"] for row in rows))
    first_ms = round(statistics.median(row["ms"] for row in rows if row["cold"]))
    median_ms = round(statistics.median(row["ms"] for row in rows))
    print_row(method, *means, token_count, first_ms, median_ms, sum(row["error"] for row in rows))


def score_references(case: Row, directory: Path, output: str, shown_lines: dict[str, dict[int, str]]) -> bool:
    """Return true if each line that `git grep` finds is shown, counted under its file, or in the footer's remainder."""
    patterns = [argument for name in case["names"] for argument in ("-e", name)]
    hits = subprocess.check_output(["git", "grep", "-InwFz", *patterns], cwd=directory, text=True, errors="replace")
    references = re.findall(r"^([^\0\n]+)\0(\d+)\0", hits, re.MULTILINE)
    omitted_counts = Counter(path for path, number in references if int(number) not in shown_lines.get(path, {}))
    for section in f"\n{output}".split("\n### ")[1:]:
        if stated := re.search(r"^@@ \((\d+) not shown\)$", section, re.MULTILINE):
            omitted_counts[section.split("\n")[0]] -= int(stated[1])
    remainder = re.search(r"(\d+) of those are in", output.splitlines()[-1])
    return sum(map(abs, omitted_counts.values())) == (int(remainder[1]) if remainder else 0)


def score_own_cases(data_directory: Path, repos_directory: Path) -> None:
    sys.path.append(str(data_directory))
    scorer = importlib.import_module("score")
    encoding, groups = scorer.load_encoding(), defaultdict(list)
    for case in load_rows(ROOT / "eval/retrieval/cases.jsonl"):
        directory = repos_directory / case["repo"].replace("/", "+")
        output = subprocess.check_output([THRESH, "read", directory, f"--intent={case['query']}"], text=True)
        row: Row = {"id": case["id"], "tokens": len(encoding.encode_ordinary(output))}
        if case["category"] == "references":
            row["correct"] = score_references(case, directory, output, scorer.parse_output(output))
        elif case["category"] == "none":
            row["correct"] = output.startswith("[Nothing matches")
        else:
            row |= scorer.score_output(case, directory, output, encoding)
            row["correct"] = next(iter(scorer.parse_output(output)), None) == case["gold"][0]["path"]
        groups[case["category"]].append(row)
    print_header("Kind", "Cases", "Correct", "NDCG@10", "Gold files", "Tokens")
    for category, rows in groups.items():
        means = [compute_mean(rows, key) for key in ("correct", "ndcg", "files")]
        print_row(category, len(rows), *means, round(statistics.fmean(row["tokens"] for row in rows)))
    print("\nIncorrect:", *(row["id"] for rows in groups.values() for row in rows if not row["correct"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_directory", type=Path, metavar="DATA")
    parser.add_argument("repos_directory", type=Path, metavar="REPOS_DIR")
    parser.add_argument("--only", nargs="+", choices=[*METHODS, "own"], default=[*METHODS, "own"])
    parser.add_argument("--repos", nargs="+", metavar="OWNER/NAME", help="limit the first table to these repositories")
    options = parser.parse_args()
    data_directory, repos_directory = options.data_directory.resolve() / "retrieval", options.repos_directory.resolve()
    cases = [case for case in load_rows(data_directory / "dev.jsonl") if case["repo"] in (options.repos or [case["repo"]])]
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["PI_CODING_AGENT_DIR"] = scratch_directory
        cases_path = Path(scratch_directory, "cases.jsonl")
        cases_path.write_text("".join(json.dumps(case) + "\n" for case in cases))
        print_header("Method", "NDCG@10", "Gold files", "Gold lines", "Tokens", "First query, ms", "Median, ms", "Errors")
        for method in (method for method in METHODS if method in options.only):
            score_method(method, data_directory, cases_path, repos_directory)
        if "own" in options.only:
            score_own_cases(data_directory, repos_directory)


if __name__ == "__main__":
    main()
