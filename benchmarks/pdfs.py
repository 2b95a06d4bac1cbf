"""Pages of PDF for each CPU second, beside pymupdf4llm."""

import gzip
import tempfile
import time
from pathlib import Path

import pypdfium2
from harness import HERE, crawl_command, measure, nginx, packaged, show

from docspider.convert.pdf import convert_pdf

PEER = [HERE.parent / ".venv-pymupdf4llm/bin/python", HERE / "peers/pymupdf4llm_markdown.py"]
SAMPLE = 12  # pages of each manual for pymupdf4llm, which is slow
MANUALS = (
    ("debian-policy", "usr/share/doc/debian-policy/policy.pdf.gz"),
    ("gpsbabel-doc", "usr/share/doc/gpsbabel/gpsbabel.pdf.gz"),
    ("debian-reference-de", "usr/share/debian-reference/debian-reference.de.pdf"),
)


def run() -> None:
    pages = reading = crawling = theirs = 0.0  # the last three are CPU seconds for all the pages
    with tempfile.TemporaryDirectory() as scratch, nginx(Path(scratch)) as server:
        for package, path in MANUALS:
            body, file = packaged(package, path).read_bytes(), Path(scratch, f"{package}.pdf")
            file.write_bytes(body := gzip.decompress(body) if path.endswith(".gz") else body)
            pages += (length := len(pypdfium2.PdfDocument(body)))
            began = time.process_time()
            convert_pdf(body, url=file.as_uri())
            reading += time.process_time() - began
            command = crawl_command(f"{server.origin}/{file.name}", package)
            crawling += measure(command, DOCSPIDER_HOME=Path(scratch, package)).cpu
            sampled, seconds = map(float, measure([*PEER, file, SAMPLE]).output.split()[-2:])
            theirs += seconds / sampled * length
    for work, ours in (("the reader", reading), ("a whole crawl", crawling)):
        detail = f"{pages / ours:.0f} / {pages / theirs:.1f}; {pages:.0f} pages"
        show(f"PDF, {work}: pages per CPU s / pymupdf4llm's", theirs / ours, "×", 10, detail, at_least=True)
