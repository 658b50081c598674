"""Score an output filter on curation cases.

  score.py CASES.jsonl[.gz]... -- COMMAND [ARGUMENT...]

COMMAND runs once per case, without a shell, with the case's text on stdin. In its arguments,
{intent} {command} {path} {tool} {exit_code} are replaced by the case's values (empty if unknown).
LABELS.md defines the metrics.
"""

import argparse
import base64
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import tiktoken

from load import Case, get_package_directory, load_cases

ROUND_TRIP_TOKENS = 2000
STOCK_LIMIT_TOKENS = 12500
TIMEOUT_SECONDS = 60
ANSI_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[()][A-Z0-9]")
CI_TIMESTAMP = re.compile(r"^\ufeff?(?:[^\t]*\t[^\t]*\t)?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
PLACEHOLDER = re.compile(r"\{(intent|command|path|tool|exit_code)\}")

TokenCounter = Callable[[str], int]
Summary = dict[str, float]


@dataclass(frozen=True)
class CaseScore:
    id: str
    group: str
    recall: float
    input_tokens: int
    output_tokens: int
    net_tokens: int


def build_token_counter() -> TokenCounter:
    """Return an o200k_base token counter, with the vocabulary from the js-tiktoken package."""
    ranks_path = get_package_directory("npm:js-tiktoken@1.0.21") / "dist/ranks/o200k_base.js"
    source = ranks_path.read_text(encoding="utf-8")
    vocabulary = json.loads(source[source.index("{") : source.rindex("}") + 1])
    ranks: dict[bytes, int] = {}
    for row in vocabulary["bpe_ranks"].splitlines():
        _, first_rank, *tokens = row.split(" ")
        for rank, token in enumerate(tokens, int(first_rank)):
            ranks[base64.b64decode(token)] = rank
    encoding = tiktoken.Encoding(
        "o200k_base", pat_str=vocabulary["pat_str"], mergeable_ranks=ranks, special_tokens={}
    )
    return lambda text: len(encoding.encode_ordinary(text))


def normalize_line(line: str) -> str:
    """Remove ANSI escapes, overwritten text, a CI timestamp and padding from `line`."""
    return CI_TIMESTAMP.sub("", ANSI_ESCAPE.sub("", line).rstrip().split("\r")[-1]).strip()


def compute_recall(case: Case, output: str) -> float:
    """Return the fraction of the distinct gold lines of `case` that occur in `output`."""
    preserves_indentation = case["tool"] == "read" and case["kind"] != "log"
    lines = case["text"].split("\n")
    gold_lines = {
        line.rstrip() if preserves_indentation else normalize_line(line)
        for first, last in case["gold"]
        for line in lines[first - 1 : last]
    }
    scored_lines = [line for line in gold_lines if re.search(r"[^\W_]", line)]
    output = ANSI_ESCAPE.sub("", output)
    return fmean(line in output for line in scored_lines) if scored_lines else 1.0


def run_filter(command: Sequence[str], case: Case) -> str:
    """Return the stdout of `command` for `case`. A non-zero exit code or a timeout raises."""

    def get_value(match: re.Match[str]) -> str:
        value = case.get(match[1])
        return "" if value is None else str(value)

    stdout: bytes = subprocess.run(
        [PLACEHOLDER.sub(get_value, argument) for argument in command],
        input=case["text"].encode(),
        stdout=subprocess.PIPE,
        timeout=TIMEOUT_SECONDS,
        check=True,
    ).stdout
    return stdout.decode("utf-8", "replace")


def score_output(
    case: Case, output: str, count_tokens: TokenCounter, group_field: str = "kind"
) -> CaseScore:
    """Score `output` against the gold lines of `case`."""
    recall = compute_recall(case, output)
    input_tokens = count_tokens(case["text"])
    output_tokens = count_tokens(output)
    miss_cost = ROUND_TRIP_TOKENS + min(input_tokens, STOCK_LIMIT_TOKENS) if recall < 1 else 0
    group = case.get(group_field, "unknown")
    net_tokens = output_tokens + miss_cost
    return CaseScore(case["id"], group, recall, input_tokens, output_tokens, net_tokens)


def summarize_scores(scores: Sequence[CaseScore]) -> dict[str, Summary]:
    """Return the mean metrics of each group in `scores`, and of all scores as `overall`."""
    groups: dict[str, list[CaseScore]] = defaultdict(list)
    for score in scores:
        groups[score.group].append(score)
    return {
        name: {
            "cases": len(group),
            "recall": round(fmean(score.recall for score in group), 3),
            "all_gold_kept": round(fmean(score.recall == 1 for score in group), 3),
            "input_tokens": round(fmean(score.input_tokens for score in group)),
            "output_tokens": round(fmean(score.output_tokens for score in group)),
            "net_tokens": round(fmean(score.net_tokens for score in group)),
        }
        for name, group in [*sorted(groups.items()), ("overall", list(scores))]
    }


def print_summaries(summaries: dict[str, Summary]) -> None:
    """Print `summaries` as a table with one row per group."""
    width = max(map(len, summaries))
    print(" " * width + "".join(f"{metric:>15}" for metric in summaries["overall"]))
    for name, summary in summaries.items():
        print(name.ljust(width) + "".join(f"{value:15}" for value in summary.values()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--by", choices=["kind", "source", "labels", "answer"], default="kind")
    parser.add_argument("--rows", type=Path, help="write one JSON line per case to this file")
    separator_index = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:separator_index])
    command = sys.argv[separator_index + 1 :]
    if not command:
        parser.error("expected a command after --")
    count_tokens = build_token_counter()
    scores = [
        score_output(case, run_filter(command, case), count_tokens, arguments.by)
        for path in arguments.cases
        for case in load_cases(path)
    ]
    if arguments.rows:
        arguments.rows.write_text("".join(json.dumps(asdict(score)) + "\n" for score in scores))
    print_summaries(summarize_scores(scores))


if __name__ == "__main__":
    main()
