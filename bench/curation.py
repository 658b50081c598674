#!/usr/bin/env python3
"""Measures the selector beside stock Pi, grep and context-mode, and prints Markdown tables.

  bench/curation.py DATA [PART...]

The parts are recall, candidates, tokens and scale; all run by default.
They use the embedded weights; eval/train.py prints the cross-validated results.
The program measured is $THRESH_BIN or target/release/thresh.
"""

import collections
import functools
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean as mean
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().with_suffix("")))
import train  # Importing it installs the libraries that it and the corpus's scorer need.
from cases import Study, open_corpus
from common import ROOT, THRESH, TOOLS, table, timed

ABOUT_THE_CASE = ["--intent", "{intent}", "--path", "{path}", "--command", "{command}", "--exit-code", "{exit_code}"]
CURATE = [THRESH, "curate", *ABOUT_THE_CASE]
GREP = ["grep", "-aiE", "-C3", "error|fail"]
CONTEXT_MODE = "1.0.169"
FIGURES = ["Recall", "Mean tokens"]
ERROR = "src/cart.c:88:5: error: 'basket' undeclared"

study = functools.cache(Study)


def recall():
    # Case by case, so that both meet the same load.
    thresh, grep = zip(*[(score.run_once(CURATE, case), score.run_once(GREP, case)) for case in corpus])
    if any(failed for _, failed, _ in thresh):
        sys.exit(f"{THRESH} failed on a case")
    rows = [
        ["Thresh, whole process", *shown(corpus, texts(thresh)), *times(thresh)],
        ["Stock Pi", *shown(corpus, texts(stock_pi())), "", ""],
        ["`grep -aiE -C3`, whole process", *shown(corpus, texts(grep)), *times(grep)],
        ["context-mode, without its start", *shown(corpus, texts(context_mode())), *times(context_mode())],
    ]
    table("The corpus", ["Method", *FIGURES, "Median ms", "95th percentile ms"], rows)
    rows = [[kind, len(cases), *shown(cases, outputs)] for kind, cases, outputs in by_kind(texts(thresh))]
    table("Thresh by kind", ["Kind", "Cases", *FIGURES], rows)


def candidates():
    cases, stock = zip(*[(case, out) for case, out in zip(corpus, texts(stock_pi())) if not is_left_whole(case)])
    held, size = figures(cases, outputs_of(cases, want="question"))
    unsure = sum(study().ask(case)["unsure"] for case in cases)
    row = [len(cases), unsure, f"{held:.3f}", f"{size:,.0f}", f"{size / mean(map(count, stock)):.2f}"]
    table("The sub-model's question", ["Cases cut", "Unsure", "Gold held", "Mean tokens", "Of stock Pi's"], [row])


def tokens():
    counts = [(study().ask(case, want="estimate")["tokens"], count(case["text"])) for case in corpus]
    rows = []
    for kind, _, pairs in [*by_kind(counts), ("all", corpus, counts)]:
        estimated_total, true_total = map(sum, zip(*pairs))
        close = mean(abs(estimated / true - 1) <= 0.1 for estimated, true in pairs)
        rows.append([kind, f"{estimated_total / true_total - 1:+.1%}", f"{close:.0%}"])
    table("Estimated tokens against o200k", ["Kind", "Error of the total", "Cases within 10%"], rows)


def scale():
    block = "".join(
        f"[{n}/9999] Building C object src/unit_{n}/part_{n * 7}.c.o in {n % 90} ms\n" for n in range(10_000)
    )
    log = Path(scratch, "build.log")
    rows = []
    for megabytes in [1, 10, 100]:
        half = [block] * round(megabytes * 5e5 / len(block))
        with log.open("w") as file:
            file.writelines([*half, ERROR + "\n", *half])
        runs = [timed(curate_file, log) for _ in range(3)]
        (excerpt, peak), _ = runs[-1]
        fastest = min(seconds for _, seconds in runs)
        rows.append(
            [f"{megabytes} MB", f"{fastest * 1000:,.0f}", f"{peak / 1024:.0f}", "yes" if ERROR in excerpt else "no"]
        )
    table("A log with its error in the middle", ["Size", "ms", "Peak MB", "Error kept"], rows)


def by_kind(values):
    """From a value for each case of the corpus to each kind's name, cases and values."""
    groups = collections.defaultdict(list)
    for case, value in zip(corpus, values):
        groups[case["kind"]].append((case, value))
    return [(kind, *zip(*pairs)) for kind, pairs in sorted(groups.items())]


def figures(cases, outputs):
    """Recall and mean tokens."""
    return mean(map(score.recall, cases, outputs)), mean(map(count, outputs))


def shown(cases, outputs):
    kept, size = figures(cases, outputs)
    return f"{kept:.3f}", f"{size:,.0f}"


def texts(results):
    """A result is an output, whether the run failed, and its seconds."""
    return [out for out, _, _ in results]


def times(results):
    """The median and the 95th percentile, in milliseconds."""
    ms = sorted(seconds * 1000 for _, _, seconds in results)
    return f"{median(ms):.1f}", f"{ms[math.ceil(0.95 * len(ms)) - 1]:.1f}"


def is_left_whole(case):
    return "whole" in study().ask(case)


def outputs_of(cases, **options):
    return [study().ask(case, **options)["out"] for case in cases]


def peer(script, prefix, *arguments):
    """The results of one of the corpus's peers, which is started once for all cases."""
    command = ["node", Path(data, "corpus/peers", script).resolve(), *arguments]
    env = {**os.environ, "PEERS": str(prefix / "node_modules")}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as server:
        return [score.ask_server(server, case) for case in corpus]


@functools.cache
def stock_pi():
    return peer("pi.mjs", ROOT)


@functools.cache
def context_mode():
    prefix = TOOLS / f"context-mode-{CONTEXT_MODE}"
    if not (prefix / "node_modules/.package-lock.json").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix, f"context-mode@{CONTEXT_MODE}"]
        subprocess.run(install, check=True)
    return peer("context-mode.mjs", prefix, "full")


def curate_file(log):
    """The excerpt and the peak KB. `wait4` would count the memory of this program, which the child was forked from."""
    command = [THRESH, "curate", "--intent", "why did the build fail?", "--exit-code", "2"]
    with log.open() as stdin:
        child = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True)
    peak = 0
    while child.poll() is None:
        status = Path(f"/proc/{child.pid}/status").read_text()
        peak = max([peak] + [int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM")])
        time.sleep(0.001)
    return child.stdout.read(), peak


PARTS = {
    "recall": recall,
    "candidates": candidates,
    "tokens": tokens,
    "scale": scale,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    data = sys.argv[1]
    score, corpus = open_corpus(data)
    count = score.tokenizer()
    with tempfile.TemporaryDirectory() as scratch:
        # The originals that `thresh curate` saves must not land among the user's.
        os.environ["PI_CODING_AGENT_DIR"] = os.environ["XDG_CACHE_HOME"] = scratch
        for part in sys.argv[2:] or PARTS:
            PARTS[part]()
