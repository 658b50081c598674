"""Fits the two scorers of crates/page, and scores them on sites that they were not fitted on."""

import json
import zlib
from urllib.parse import urlsplit

import lightgbm
import numpy as np
from common import Server, example
from labels import label

DEPTH = 5  # as in crates/page/src/select/forest.rs
FOLDS = 5
TREES = {"alone": 150, "in-context": 150}
PARAMETERS = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "learning_rate": 0.08,
    "feature_fraction": 0.2,
    "min_sum_hessian_in_leaf": 60,
    "lambda_l2": 100,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 1,
    "verbose": -1,
}
CREDIT = """\
# Written by `bench/pages.py --fit`; the format is in src/select/forest.rs. Fitted on pages of the Article Extraction
# Benchmark (2020 Scrapinghub, MIT) and of WCXB 1.0 (2026 Murrough Foley, CC BY 4.0). It holds none of their text.
"""


class Extractor:
    """crates/page/examples/fitting.rs, which computes the features and writes the Markdown."""

    def __init__(self):
        self.server = Server(example("thresh-page", "fitting"))

    def ask(self, page_id, request):
        """The answer is a line with a length, then that many bytes."""
        self.server.send([page_id, request])
        answers = self.server.child.stdout
        return answers.read(int(answers.readline()))

    def rows(self, page, request):
        return np.frombuffer(self.ask(page.id, request), "<f4").reshape(len(page.blocks), -1)


class Page:
    def __init__(self, page_id, truth, blocks):
        self.id, self.blocks = page_id, blocks
        self.labels, self.weights = label(blocks, truth["text"])
        if truth["type"] == "article":
            # Stray text costs more in an article, where everything else is right.
            self.weights *= 1 + (1 - self.labels) * (2 if truth["set"] == "zyte" else 1)
        site = urlsplit(truth["url"]).hostname.split(".")
        # forum.example.co.uk and www.example.com are one site.
        name = site[-3] if len(site) > 2 and site[-2] in ("co", "com", "org", "ac", "gov") else site[-2]
        self.fold = zlib.crc32(name.encode()) % FOLDS


def train(pages, trees):
    rows, labels, weights = (
        np.concatenate([getattr(page, name) for page in pages]) for name in ("rows", "labels", "weights")
    )
    # Most blocks weigh next to nothing. A sample of those, weighted up, fits as well in a fraction of the time.
    weights = weights / weights.mean()
    chosen = np.random.default_rng(1).random(len(weights)) < weights * 2
    data = lightgbm.Dataset(rows[chosen], labels[chosen], weight=np.maximum(weights[chosen], 0.5))
    return lightgbm.train(PARAMETERS, data, trees)


def score_held_out(pages, trees):
    for fold in range(FOLDS):
        model = train([page for page in pages if page.fold != fold], trees)
        for page in pages:
            if page.fold == fold:
                page.scores = model.predict(page.rows, num_threads=1).tolist()


def tree_line(tree):
    """Pads the tree to full depth: below an early leaf, both ways lead to its value."""
    level, splits = [tree], []
    for _ in range(DEPTH):
        splits += [
            f"{node['split_feature']} {node['threshold']:.6g}" if "threshold" in node else "0 0" for node in level
        ]
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    return " ".join(splits + [f"{node['leaf_value']:.3f}" for node in level])


def fit(truths, read_html, model_folder=None):
    """Returns each page's Markdown by scorers that never saw its site. With `model_folder`, also fits on
    all pages and writes the result there."""
    extractor, pages = Extractor(), []
    for page_id, truth in sorted(truths.items()):
        request = {"load": {"html": read_html(page_id).decode(errors="replace"), "url": truth["url"]}}
        if blocks := json.loads(extractor.ask(page_id, request)):
            pages.append(Page(page_id, truth, blocks))
    for stage, trees in TREES.items():
        for page in pages:
            if stage == "alone":
                page.rows = extractor.rows(page, "features")
            else:
                page.rows = np.hstack([page.rows, extractor.rows(page, {"context": page.scores})])
        score_held_out(pages, trees)
        if model_folder:
            lines = [tree_line(tree["tree_structure"]) for tree in train(pages, trees).dump_model()["tree_info"]]
            (model_folder / f"{stage}.txt").write_text(CREDIT + "\n".join(lines) + "\n")
    return {page.id: extractor.ask(page.id, {"markdown": page.scores}).decode() for page in pages}
