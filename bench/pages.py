#!/usr/bin/env python3
"""Accuracy and speed of `thresh page`, beside Python's trafilatura and pi-web-access.

  bench/pages.py DATA              score all three on DATA/pages, and time them
  bench/pages.py DATA --held-out   score scorers that were fitted without each page's site
  bench/pages.py DATA --fit        the same, then fit on all pages and rewrite crates/page/model

DATA/pages holds html/<id>.html.gz, truth.json.gz and score.py.
"""

import argparse
import base64
import functools
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from common import ROOT, THRESH, Server, need_libraries, table, timed

HERE = ROOT / "bench/pages"
MANUAL_URL = "https://example.com/"
# Node compiles what it runs often, and pi-web-access loads its second extractor only when a page needs it.
WARMING_PAGES = 30


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    need_libraries("trafilatura==2.4.0", "lightgbm==4.7.0")
    folder = args.data / "pages"
    truths = json.loads(gzip.decompress((folder / "truth.json.gz").read_bytes()))

    def read_html(page_id):
        return gzip.decompress((folder / "html" / f"{page_id}.html.gz").read_bytes())

    if args.fit or args.held_out:
        sys.path.insert(0, str(HERE))
        from fit import fit

        outputs = fit(truths, read_html, ROOT / "crates/page/model" if args.fit else None)
        print_scores("Pages, by scorers fitted without their site", folder, {"Held out by site": outputs})
    else:
        compare(folder, truths, read_html)


def compare(folder, truths, read_html):
    """Thresh starts a process for every page. The peers are warm, and each is timed inside its own process."""
    pages = {page_id: (read_html(page_id), truth["url"]) for page_id, truth in truths.items()}
    manuals = [manual(200), manual(2000)]
    trafilatura(manual(1), MANUAL_URL)
    results = take_turns({"thresh page": thresh, "trafilatura": trafilatura}, pages, manuals)
    # Node goes on compiling and collecting after it has answered, which would slow whoever had the next turn.
    for page in list(pages.values())[:: max(1, len(pages) // WARMING_PAGES)]:
        web_access(*page)
    results |= take_turns({"pi-web-access": web_access}, pages, manuals)

    print_scores("Pages, by the shipped scorers", folder, {name: result.outputs for name, result in results.items()})
    totals = [result.seconds for result in results.values()]
    rows = [speed_row("The saved pages", totals, lambda total: f"{len(pages) / total:.3g} pages/s")]
    for html in manuals:
        times = [result.seconds_on[html] for result in results.values()]
        label = f"A generated manual of {len(html) // 1000} kB"
        rows.append(speed_row(label, times, lambda taken: f"{1000 * taken:,.0f} ms"))
    table("Speed on pages", ["Speed", "thresh page", "trafilatura", "Ratio", "pi-web-access", "Ratio"], rows)


def take_turns(extractors, pages, manuals):
    """For each extractor: its `outputs` and total `seconds` on the pages, and its best `seconds_on` each manual."""
    results = {name: SimpleNamespace(outputs={}, seconds=0, seconds_on={}) for name in extractors}
    for page_id, page in pages.items():
        for name, extract in extractors.items():
            results[name].outputs[page_id], seconds = extract(*page)
            results[name].seconds += seconds
    for html in manuals:
        for name, extract in extractors.items():
            results[name].seconds_on[html] = min(extract(html, MANUAL_URL)[1] for _ in range(3))
    return results


def speed_row(label, seconds, show):
    ours, *peers = seconds
    return [label, show(ours), *(cell for peer in peers for cell in (show(peer), f"{peer / ours:.1f}x"))]


def print_scores(title, folder, outputs_by_name):
    reports = []
    for outputs in outputs_by_name.values():
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(outputs, file)
            file.flush()
            command = [sys.executable, folder / "score.py", folder, "--outputs", file.name, "--json"]
            reports.append(json.loads(subprocess.check_output(command))["groups"])
    rows = [
        [group, first["pages"], *(f"{report[group]['f1']:.3f}" for report in reports)]
        for group, first in reports[0].items()
    ]
    table(title, ["F1", "Pages", *outputs_by_name], rows)


# Each extractor gives a page's Markdown and the seconds that it took.


def thresh(html, url):
    command = [THRESH, "page", "-", "--url", url]
    return timed(lambda: subprocess.run(command, input=html, capture_output=True, check=False).stdout.decode())


def trafilatura(html, url):
    from trafilatura import extract

    return timed(lambda: extract(html, url=url, output_format="markdown") or "")


def web_access(html, url):
    return web_access_server().ask({"base64": base64.b64encode(html).decode(), "url": url})


@functools.cache
def web_access_server():
    return Server(["node", HERE / "web-access.mjs"])


def manual(sections):
    body = "".join(
        f"<h2>Step {n}</h2><p>Step {n} sets <code>limit</code>, as <a href='/ref/{n}'>the reference</a> explains."
        f"{' It applies to every later call, until it is set again.' * 8}</p>"
        f"<pre class='language-sh'>tool --limit {n}</pre>"
        f"<table><tr><th>Key</th><th>Value</th></tr><tr><td>limit</td><td>{n}</td></tr></table>"
        for n in range(sections)
    )
    return f"<html><body><nav><a href='/'>Home</a></nav><main><h1>Manual</h1>{body}</main></body></html>".encode()


if __name__ == "__main__":
    main()
