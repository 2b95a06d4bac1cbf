"""Run the benchmarks and print each figure beside its target. docs/performance.md describes them."""

import argparse

import api
import crawling
import pdfs
import plot
import refresh
import scale
import serving
import static_sites
from harness import HERE

PARTS = ("crawling", "static", "refresh", "pdf", "embedding", "serving", "api", "scale")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="default: all")
parser.add_argument("--runs", type=int, default=3, help="of each command; the median is shown")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()!r}")
parts = options.parts or PARTS

if "crawling" in parts:
    plot.draw(crawling.run(options.runs), HERE.parent / "docs/crawl-cpu.svg")
if "static" in parts:
    static_sites.run(options.runs)
if "refresh" in parts:
    refresh.run()
if "pdf" in parts:
    pdfs.run()
if "embedding" in parts:
    serving.embedding()
if "serving" in parts:
    serving.run(options.runs)
if "api" in parts:
    api.run(10)
if "scale" in parts:
    scale.run(options.runs)
