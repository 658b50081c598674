#!/usr/bin/env python3
"""Fits the scorer for logs and writes crates/selector/src/weights/log.in.

  bench/curation/train.py DATA

It is the first stage of eval/train.py, for which it prints the weights of each fold as JSON.

It learns from the failed runs of the corpus (LogChunks, cidiff, LogDx-CI; credits in docs/selector.md) and of
runs.jsonl.gz. A softmax over the lines of a log is fitted to put equal weight on each gold line, so a line's output is
the recall that showing it is expected to buy.
"""

import json
import os
import re
import sys
import zlib
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.append(str(Path(__file__).resolve().parent.parent))
from cases import Study, open_corpus, own_runs
from common import ROOT, need_libraries

need_libraries("numpy", "tiktoken")
import numpy as np

# Several small networks side by side, which is one wider network with less variance.
MEMBERS, WIDTH = 4, 6
STEPS, RATE, DECAY = 150, 0.03, 2e-3
SAMPLED_LINES, MOST_GOLD_LINES = 120, 60
FOLDS = 5
# Columns of `Log::features`.
ALARM_BEHIND, ALARM, NEAR_END = 30, 47, 62


def fold_of(case):
    """All cases of one project are in one fold."""
    return zlib.crc32(case["source"].split(":")[1].lower().encode()) % FOLDS


def is_failed_run(case):
    return case["kind"] == "log" and case.get("exit_code") != 0 and "facts" not in case["source"] and case["gold"]


def example(case, score, study):
    """The features of a sample of a log's lines, the log of how many lines each stands for, and the target shares."""
    answer = study.ask(case, want="features")
    hundredths = np.frombuffer(bytes.fromhex(answer["hundredths"]), np.uint8)
    features = hundredths.reshape(len(answer["lines"]), -1) / np.float32(100)
    lines = [score.norm(line) for line in case["text"].split("\n")]
    numbers = {number for first, last in case["gold"] for number in range(first, last + 1)}
    texts = {lines[number - 1] for number in numbers}
    says = np.array([bool(re.search(r"[^\W_]", lines[number - 1])) for number in answer["lines"]])
    gold = says & np.array([number in numbers for number in answer["lines"]])
    # A copy of a gold line elsewhere is neither right nor wrong.
    other = says & np.array([lines[number - 1] not in texts for number in answer["lines"]])
    # Lines near trouble or near the end are the hard ones, so more of them are sampled.
    hardness = 0.02 + features[:, ALARM_BEHIND] ** 2 + features[:, ALARM] + features[:, NEAR_END]
    chance_of_other = other * SAMPLED_LINES * hardness / max(hardness[other].sum(), 1e-6)
    chance = np.where(gold, MOST_GOLD_LINES / gold.sum(), chance_of_other).clip(max=1)
    kept = np.random.default_rng(zlib.crc32(case["id"].encode())).random(len(chance)) < chance
    return features[kept], -np.log(chance[kept]).astype(np.float32), (gold[kept] / gold[kept].sum()).astype(np.float32)


def fit(cases, examples):
    """The rows of `Weights`, by Adam over all examples at once."""
    features, offsets, targets = (np.concatenate(parts) for parts in zip(*examples))
    sizes = [len(target) for *_, target in examples]
    starts = np.cumsum([0, *sizes[:-1]])
    # A project with many logs counts for less than as many projects.
    logs_of = [sum(other["source"] == case["source"] for other in cases) for case in cases]
    shares = np.power(logs_of, -0.5)
    importance = np.repeat(shares / shares.sum(), sizes).astype(np.float32)[:, None]
    mean = features.mean(0)
    inputs = np.hstack([features - mean, np.ones((len(features), 1), np.float32)])
    weights = np.random.default_rng(0).normal(0, 0.15, (inputs.shape[1] + 1, MEMBERS * WIDTH)).astype(np.float32)
    weights[-1] = np.resize([0.5, -0.5], MEMBERS * WIDTH)
    membership = np.repeat(np.eye(MEMBERS, dtype=np.float32), WIDTH, 0)
    momentum, scale = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, STEPS + 1):
        hidden = np.maximum(inputs @ weights[:-1], 0)
        outputs = membership * weights[-1][:, None]
        odds = np.exp((hidden @ outputs + offsets[:, None]).clip(-40, 40))
        errors = (odds / np.repeat(np.add.reduceat(odds, starts), sizes, 0) - targets[:, None]) * importance
        input_slope = inputs.T @ (errors @ outputs.T * (hidden > 0))
        output_slope = (hidden.T @ errors * membership).sum(1)
        slope = np.vstack([input_slope, output_slope]) + DECAY * weights
        momentum, scale = 0.9 * momentum + 0.1 * slope, 0.99 * scale + 0.01 * slope**2
        rate = RATE * (1 - step / STEPS / 1.1)
        weights -= rate * momentum / (1 - 0.9**step) / (np.sqrt(scale / (1 - 0.99**step)) + 1e-8)
    weights[-2] -= mean @ weights[:-2]
    weights[-1] /= MEMBERS
    return weights


def prepare(cases, score, study):
    cases = [case for case in cases if is_failed_run(case)]
    return cases, [example(case, score, study) for case in cases]


def fit_folds(cases, examples):
    """For each fold, weights that were fitted without it."""

    def without(fold):
        return fit(*zip(*[pair for pair in zip(cases, examples) if fold_of(pair[0]) != fold]))

    return [without(fold).ravel().tolist() for fold in range(FOLDS)]


def write(weights):
    rows = "".join("[" + ", ".join(f"{weight:.3f}" for weight in row) + "],\n" for row in weights)
    (ROOT / "crates/selector/src/weights/log.in").write_text(f"// Written by bench/curation/train.py.\n[\n{rows}]\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    score, corpus = open_corpus(sys.argv[1])
    prepared = prepare(corpus + own_runs(score), score, Study())
    write(fit(*prepared))
    print(json.dumps(fit_folds(*prepared)))
