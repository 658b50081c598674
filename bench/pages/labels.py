"""From a page's expected text to a label and a weight for each of its blocks."""

import re
from collections import Counter, defaultdict

import numpy as np

WORD = re.compile(r"\w+")
SHORTEST_RUN = 3


def matched_words(words, truth):
    """For each word of the page, whether it is in the truth. Longer runs claim the truth's words first,
    so that of two copies of a text only one counts."""
    starts = defaultdict(list)
    for at in range(len(truth) - SHORTEST_RUN + 1):
        starts[tuple(truth[at : at + SHORTEST_RUN])].append(at)
    runs = []
    for here in range(len(words)):
        for there in starts.get(tuple(words[here : here + SHORTEST_RUN]), ())[:50]:
            if here and there and words[here - 1] == truth[there - 1]:
                continue
            length = SHORTEST_RUN
            while words[here + length : here + length + 1] == (truth[there + length : there + length + 1] or None):
                length += 1
            runs.append((-length, here, there))
    matched, claimed = np.zeros(len(words), bool), np.zeros(len(truth), bool)
    for length, here, there in sorted(runs):
        page, expected = matched[here : here - length], claimed[there : there - length]
        free = ~page & ~expected
        if free.sum() >= SHORTEST_RUN:
            page |= free
            expected |= free
    return matched


def label(blocks, truth_text):
    """Returns each block's share of expected words, and how much the block counts toward the page's score."""
    truth = WORD.findall(truth_text.lower())
    words = [WORD.findall(text.lower()) for text, _, _ in blocks]
    sizes = np.array([len(block) for block in words])
    matched = matched_words([word for block in words for word in block], truth)
    shares = np.array([part.mean() if len(part) else 0.0 for part in np.split(matched, np.cumsum(sizes)[:-1])])
    labels = np.clip((shares - 0.25) * 2, 0, 1)
    weights = sizes**0.85 / (len(truth) + 100) ** 0.85
    weights /= max(1, weights.sum() / 8)

    # Some expected texts stop partway through a long page, or leave out its code. A reader wants both,
    # so the scorer must not learn from those gaps.
    wanted = Counter()
    for (_, template, _), size, value in zip(blocks, sizes, labels):
        wanted[template] += size * value
    long_wanted = np.flatnonzero((labels > 0.5) & (sizes > 8))
    first, last = (long_wanted[0], long_wanted[-1]) if len(long_wanted) else (0, len(blocks))
    for index, (_, template, is_code) in enumerate(blocks):
        continues = index > last and wanted[template] > 0.3 * len(truth)
        if labels[index] < 0.5 and (continues or (is_code and index > first)):
            weights[index] = 0
    return labels, weights
