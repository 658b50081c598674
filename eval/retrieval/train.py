#!/usr/bin/env python3
"""Fit the weights that rank files, and print NDCG@10 with each repository held out in turn.

train.py CASES.jsonl REPOS_DIR -- cargo run -q --release -p thresh-search --example retrieval_server -- --features
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
WEIGHTS_PATH = Path(__file__).resolve().parents[2] / "crates/search/src/ranking/weights.in"
L2_PENALTY = 0.3
NEWTON_STEP_COUNT = 12


@dataclass
class Case:
    repo: str
    features: Array
    """One row for each candidate file."""
    labels: Array
    gold_count: int


def load_cases(
    cases_path: Path, repos_directory: Path, command: list[str]
) -> tuple[list[str], list[Case]]:
    """Return the feature names and the candidates that `command` finds for each case."""
    rows = [json.loads(line) for line in cases_path.read_text().splitlines()]
    requests = [
        {"query": row["query"], "repo": str(repos_directory / row["repo"].replace("/", "+"))}
        for row in rows
    ]
    request_lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.run(
        command, input=request_lines, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    names = list(replies[0][0][1])
    cases = []
    for row, candidates in zip(rows, replies, strict=True):
        gold_paths = {gold["path"] for gold in row["gold"]}
        features = np.array([list(values.values()) for _, values in candidates]).reshape(
            -1, len(names)
        )
        labels = np.array([float(path in gold_paths) for path, _ in candidates])
        cases.append(Case(row["repo"], features, labels, len(gold_paths)))
    return names, cases


def fit_weights(cases: list[Case], l2_penalty: float = L2_PENALTY) -> Array:
    """Minimize the cross-entropy of a softmax over each case's candidates, by damped Newton steps."""
    weights = np.zeros(cases[0].features.shape[1])
    for _ in range(NEWTON_STEP_COUNT):
        gradient, hessian = l2_penalty * weights, l2_penalty * np.eye(len(weights))
        for case in (case for case in cases if case.labels.any()):
            scores = case.features @ weights
            probabilities = np.exp(scores - scores.max())
            probabilities /= probabilities.sum()
            centered = case.features - probabilities @ case.features
            gradient -= case.labels @ centered / case.labels.sum()
            hessian += (centered.T * probabilities) @ centered
        step = np.linalg.solve(hessian, gradient)
        weights -= step / max(1.0, float(np.linalg.norm(step)) / 4)
    return weights


def compute_ndcg(case: Case, weights: Array) -> float:
    discounts = 1 / np.log2(np.arange(2, 12))
    labels = case.labels[np.argsort(-case.features @ weights, kind="stable")][:10]
    return float(labels @ discounts[: len(labels)] / discounts[: case.gold_count].sum())


def cross_validate(cases: list[Case], l2_penalty: float = L2_PENALTY) -> float:
    repos = {case.repo for case in cases}
    weights = {
        repo: fit_weights([case for case in cases if case.repo != repo], l2_penalty)
        for repo in repos
    }
    return float(np.mean([compute_ndcg(case, weights[case.repo]) for case in cases]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases_path", type=Path)
    parser.add_argument("repos_directory", type=Path)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    names, cases = load_cases(options.cases_path, options.repos_directory, options.command)
    weights = fit_weights(cases)
    fields = "".join(
        f"    {name}: {weight:.2f},\n" for name, weight in zip(names, weights, strict=True)
    )
    WEIGHTS_PATH.write_text(f"// Written by eval/retrieval/train.py.\nFeatures {{\n{fields}}}\n")
    fitted_ndcg = np.mean([compute_ndcg(case, weights) for case in cases])
    print(
        f"NDCG@10: {fitted_ndcg:.3f} on the training cases, {cross_validate(cases):.3f} on held-out repositories"
    )


if __name__ == "__main__":
    main()
