"""Compare `thresh curate` with baseline.json, and exit with code 1 if it is worse."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import TypedDict

from load import EVAL_DIRECTORY, Case, load_cases
from score import (
    ANSI_ESCAPE,
    Summary,
    build_token_counter,
    print_summaries,
    run_filter,
    score_output,
    summarize_scores,
)

BASELINE_PATH = EVAL_DIRECTORY / "baseline.json"
NET_TOKEN_TOLERANCE = 0.01
BYTES_PER_TOKEN = 4
CURATE_OPTIONS = [
    "--intent={intent}",
    "--path={path}",
    "--command={command}",
    "--exit-code={exit_code}",
]


class Results(TypedDict):
    content_types: dict[str, Summary]
    # The unmet expectations of each failing regression case, by case id.
    failing_regressions: dict[str, list[str]]


def list_unmet_expectations(case: Case, output: str) -> list[str]:
    """Return the expectations of the regression case `case` that `output` does not meet."""
    output = ANSI_ESCAPE.sub("", output)
    failures = [f"lacks {text!r}" for text in case["must_contain"] if text not in output]
    failures += [f"contains {text!r}" for text in case["must_not_contain"] if text in output]
    if "max_tokens" in case and len(output.encode()) > case["max_tokens"] * BYTES_PER_TOKEN:
        failures.append(f"exceeds max_tokens ({case['max_tokens']})")
    return failures


def measure_binary(binary: Path) -> Results:
    """Run `binary curate` with default settings on the labelled and the regression cases."""
    case_paths = sorted(EVAL_DIRECTORY.glob("cases/*.jsonl"))
    cases = [case for path in case_paths for case in load_cases(path)]
    regressions = list(load_cases(EVAL_DIRECTORY / "regressions.jsonl.gz"))
    count_tokens = cache(build_token_counter())
    curate = partial(run_filter, [str(binary.resolve()), "curate", *CURATE_OPTIONS])
    # The output of curate can depend on the working directory, so the cases run in an empty one.
    with (
        tempfile.TemporaryDirectory() as directory,
        chdir(directory),
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        os.environ["PI_CODING_AGENT_DIR"] = directory
        scores = [
            score_output(case, output, count_tokens)
            for case, output in zip(cases, pool.map(curate, cases), strict=True)
        ]
        failing_regressions = {
            case["id"]: failures
            for case, output in zip(regressions, pool.map(curate, regressions), strict=True)
            if (failures := list_unmet_expectations(case, output))
        }
    return {"content_types": summarize_scores(scores), "failing_regressions": failing_regressions}


def list_degradations(baseline: Results, results: Results) -> list[str]:
    """Return one message for each metric or regression case that is worse than in `baseline`."""
    messages = []
    for kind in sorted(baseline["content_types"] | results["content_types"]):
        expected = baseline["content_types"].get(kind, {})
        actual = results["content_types"].get(kind, {})
        if actual.get("cases") != expected.get("cases"):
            metrics = ["cases"]
        else:
            metrics = [key for key in ("recall", "all_gold_kept") if actual[key] < expected[key]]
            if actual["net_tokens"] > expected["net_tokens"] * (1 + NET_TOKEN_TOLERANCE):
                metrics.append("net_tokens")
        messages += [
            f"{kind}: {metric} is {actual.get(metric, 0)}, baseline {expected.get(metric, 0)}"
            for metric in metrics
        ]
    return messages + [
        f"{case_id}: {'; '.join(failures)}"
        for case_id, failures in results["failing_regressions"].items()
        if case_id not in baseline["failing_regressions"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="path of the thresh binary")
    parser.add_argument("--update", action="store_true", help="write the results to baseline.json")
    arguments = parser.parse_args()
    results = measure_binary(arguments.binary)
    print_summaries(results["content_types"])
    print(f"Failing regression cases: {len(results['failing_regressions'])}")
    if arguments.update:
        BASELINE_PATH.write_text(json.dumps(results, indent=2) + "\n")
    elif messages := list_degradations(json.loads(BASELINE_PATH.read_text()), results):
        sys.exit("\n".join([*messages, "If this is intended, run: eval/check --update"]))


if __name__ == "__main__":
    main()
