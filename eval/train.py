"""Fit the selector's weights, and print the cross-validated results.

  train.py DATA

DATA/corpus holds the curation corpus. Rewrites crates/selector/src/weights/.
Delete .tools/training after a change to the corpus or to the features of log lines.
"""

import json
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from load import Case
from score import build_token_counter, score_output
from train_data import (
    FOLD_COUNT,
    INTENT_DIRECTORY,
    ROOT,
    Array,
    Server,
    get_fold,
    group_gold_lines,
    load_training_cases,
    run_cached,
)
from train_models import Rows, fit_gate, fit_ranker

WEIGHTS_DIRECTORY = ROOT / "crates/selector/src/weights"
SAMPLED_NEGATIVE_COUNT, SAMPLED_POSITIVE_COUNT = 100, 30
# Cases of these sets share texts or have few distinct intents.
SET_WEIGHTS = {"regressions": 0.4, "logs": 0.6, "sources": 0.6, "broad": 0.6}
# Negative passages with high values of these features are sampled more often.
HARDNESS_FEATURES = ["score", "follows_match", "precedes_match", "failure_log_share", "near_end"]

Weights = dict[str, list[float]]


def sample_passages(case: Case, server: Server) -> tuple[list[str], Rows] | None:
    """Return the feature names, and a weighted sample of the passages of `case` if it is ranked."""
    response = server.send_case(case, want="passages")
    names, query = response["names"], np.array(response["query"], np.float32)
    if not names:
        return None
    rows = response["rows"].reshape(-1, len(names) - len(query) + 2)
    line_numbers = (rows[:, :2] - response["first_line"] + 1).astype(int)

    def mark_passages(numbers: list[int]) -> Array:
        ordered = np.sort(numbers)
        counts = np.searchsorted(ordered, line_numbers[:, 1], "right")
        return np.array(counts > np.searchsorted(ordered, line_numbers[:, 0]), np.float32)

    copies = [number for group in case["gold_groups"] for number in group]
    ranges = {number for first, last in case["gold"] for number in range(first, last + 1)}
    labels = mark_passages([number for number in copies if number in ranges])
    # A single line that repeats a gold line is neither positive nor negative.
    is_negative = 1 - np.maximum(labels, mark_passages(copies) * (rows[:, 0] == rows[:, 1]))
    columns = [names.index(name) - len(query) + 2 for name in HARDNESS_FEATURES]
    hardness = (0.03 + (rows[:, columns] ** 2).sum(1)) * is_negative
    gold_count = max(float(labels.sum()), 1)
    rates = hardness * SAMPLED_NEGATIVE_COUNT / max(hardness.sum(), 1e-6)
    rates = np.maximum(rates + labels * SAMPLED_POSITIVE_COUNT / gold_count, 1e-9).clip(max=1)
    sample = np.random.default_rng(zlib.crc32(case["id"].encode())).random(len(rates)) < rates
    multiplicities = (1 / rates[sample]).astype(np.float32)
    features = np.hstack([np.tile(query, (sample.sum(), 1)), rows[sample, 2:]])
    return names, Rows(features, labels[sample], multiplicities, SET_WEIGHTS.get(case["set"], 1))


def label_cutoffs(case: Case, server: Server) -> tuple[list[str], Rows] | None:
    """Return the feature names, and the cutoffs of `case`. The label is 1 for a miss."""
    response = server.send_case(case, want="cutoffs")
    if not response["cutoffs"]:
        return None
    labels = []
    for cutoff in response["cutoffs"]:
        lines = {line - response["first_line"] + 1 for line in cutoff["lines"]}
        labels.append(any(lines.isdisjoint(group) for group in case["gold_groups"]))
    features = np.array([cutoff["features"] for cutoff in response["cutoffs"]], np.float32)
    # The cutoffs of one case are correlated, so each counts for less than one sample.
    multiplicities = np.full(len(labels), len(labels) ** -0.5, np.float32)
    case_weight = SET_WEIGHTS.get(case["set"], 1)
    return response["names"], Rows(
        features, np.array(labels, np.float32), multiplicities, case_weight
    )


def iterate_held_out(cases: list[Case], server: Server, folds: list[Weights]) -> Iterator[Case]:
    """Yield each case while `server` has the weights that were fitted without its fold."""
    for fold, weights in enumerate(folds):
        server.set_weights(**weights)
        yield from (case for case in cases if get_fold(case) == fold)


def fit_stage(
    name: str,
    cases: list[Case],
    server: Server,
    folds: list[Weights],
    extract_rows: Callable[[Case, Server], tuple[list[str], Rows] | None],
    fit_weights: Callable[[list[Rows]], Array],
) -> None:
    """Fit the model `name` on held-out outputs of earlier stages, add it to `folds`, and save it."""
    names: list[str] = []
    parts: list[tuple[int, Rows]] = []
    for case in iterate_held_out(cases, server, folds):
        if extracted := extract_rows(case, server):
            names = extracted[0]
            parts.append((get_fold(case), extracted[1]))
    for held_out, weights in enumerate(folds):
        training_rows = [rows for fold, rows in parts if fold != held_out]
        weights[name] = fit_weights(training_rows).ravel().tolist()
    write_weights(name, names, fit_weights([rows for _, rows in parts]))


def write_weights(name: str, feature_names: list[str], weights: Array) -> None:
    """Write `weights` as a Rust array, with the feature's name after each row."""
    lines = ["// Written by eval/train.py.", "["]
    for row, label in zip(weights, [*feature_names, "biases", "output weights"], strict=False):
        numbers = ", ".join(f"{value + 0:.3f}" for value in np.atleast_1d(row))
        lines.append(f"[{numbers}], // {label}" if row.ndim else f"{numbers}, // {label}")
    (WEIGHTS_DIRECTORY / f"{name}.in").write_text("\n".join([*lines, "]\n"]))


def print_results(cases: list[Case], server: Server, folds: list[Weights]) -> None:
    """Print the cross-validated scores of each set, and the calibration of the gate."""
    count_tokens = cache(build_token_counter())
    scores, calibration = defaultdict(list), defaultdict(list)
    for case in iterate_held_out(cases, server, folds):
        response = server.send_case(case)
        score = score_output(case, response["out"], count_tokens)
        scores[case["set"]].append((score, "whole" not in response))
        if (probability := response.get("miss_probability")) is not None:
            limit = next(limit for limit in (0.02, 0.05, 0.1, 0.2, 0.5, 1) if probability <= limit)
            calibration[limit].append((probability, score.recall < 1))
    print("| Set | Cases | Cut | Recall | All gold kept | Mean tokens | Net tokens |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, rows in scores.items():
        values = [(cut, s.recall, s.recall == 1, s.output_tokens, s.net_tokens) for s, cut in rows]
        template = "| {} | {} | {:.2f} | {:.3f} | {:.3f} | {:,.0f} | {:,.0f} |"
        print(template.format(name, len(rows), *map(fmean, zip(*values, strict=True))))
    print("\n| Estimate up to | Excerpts | Mean estimate | Miss rate |\n|---:|---:|---:|---:|")
    for limit, pairs in sorted(calibration.items()):
        estimate, miss_rate = map(fmean, zip(*pairs, strict=True))
        print(f"| {limit} | {len(pairs)} | {estimate:.3f} | {miss_rate:.3f} |")


def main(data_directory: Path) -> None:
    cases = load_training_cases(data_directory)
    cases = [case | {"gold_groups": group_gold_lines(case)} for case in cases]
    log_path = run_cached("log-folds.json", INTENT_DIRECTORY / "train.py", data_directory)
    log_folds = json.loads(log_path.read_text())
    folds: list[Weights] = [{"log": log_folds[fold]} for fold in range(FOLD_COUNT)]
    server = Server()
    fit_stage("ranker", cases, server, folds, sample_passages, fit_ranker)
    fit_stage("gate", cases, server, folds, label_cutoffs, fit_gate)
    print_results(cases, server, folds)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
