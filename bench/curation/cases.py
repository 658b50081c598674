"""The labelled cases, and the selector that is asked about them."""

import sys
from pathlib import Path

from common import Server, example

HERE = Path(__file__).resolve().parent


def open_corpus(data):
    """The corpus's `score` module and its cases."""
    folder = Path(data) / "corpus"
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    import score

    paths = [folder / "dev-own.jsonl.gz", folder / "dev-public.jsonl.gz"]
    return score, [case for path in paths for case in score.load.load(str(path))]


def own_runs(score):
    return list(score.load.load(str(HERE / "runs.jsonl.gz")))


def sections(name):
    """The rows under each `= heading`."""
    found = {}
    for row in rows(name):
        if row.startswith("= "):
            section = found.setdefault(row[2:], [])
        else:
            section.append(row)
    return found


def rows(name):
    """The lines of a file in this folder, without its comments."""
    return [line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("#")]


class Study:
    """The selector, through crates/output/examples/training_server.rs."""

    def __init__(self):
        self.server = Server(example("thresh-output", "training_server"))

    def ask(self, case, **options):
        return self.server.ask({**case, **options})
