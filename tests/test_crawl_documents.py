"""PDFs and Word files in crawls, folders and answers."""

import dataclasses
import re

import commands
from commands import run
from inprocess import Store
from loopback import page
from mcp_client import ask
from printed import PICTURE, docx, encrypted_pdf, paragraph, pdf, text
from repositories import write

from docspider import Knowledge
from docspider.crawling import worker_client
from docspider.crawling.report import summary

SAID = {
    it: f"When {it} the kettle, take care that no {it} water runs down on the base or its cord."
    for it in ("hot", "wet")
}
GUIDE = pdf(
    text("Upgrading", 100, size=16) + text("Save the settings first.", 130),
    text("Firmware", 100, size=16) + text("Flash the zeolite module.", 130) + text("Checks", 170, size=16)
    + text("Then boil once.", 200),
    text("Support", 100, size=16) + text("Write to us.", 130),
)  # fmt: skip


def manual(site, files):
    menu = ["index.html", "hot.html", "wet.html", *files]
    site["/manual/"] = site["/manual/index.html"] = page("Home", menu=menu)
    for name, said in SAID.items():
        site[f"/manual/{name}.html"] = page(name, f"<p>{said}</p>", menu)
    for name, body in files.items():
        site[name.replace("..", "") if name.startswith("..") else f"/manual/{name}"] = body
    return site.url("/manual/")


def test_a_crawl_takes_the_documents_that_add_something_and_names_the_others(site, home):
    printed = "".join(text(said, 100 + 30 * number) for number, said in enumerate(SAID.values()))
    more = text("Only the printed guide says how long the warranty on the heating element lasts.", 200)
    files = {"guide.pdf": GUIDE, "notes.docx": docx(paragraph("Mind the lid.")), "more.pdf": pdf(printed + more)}
    unread = {"all.pdf": pdf(printed), "scan.pdf": pdf(PICTURE), "locked.pdf": encrypted_pdf(), "old.doc": b"\0"}
    beside = {f"../sales/{name}.pdf": GUIDE for name in "abcde"}
    store = Store(home, manual(site, files | unread | beside))

    for report in (store.crawl(), store.crawl()):
        assert report.ok
        assert (report.scope, report.doubts, report.removed) == ((site.url("/manual/"),), [], 0)
        assert {path for path in store.pages() if "html" not in path} == {f"/manual/{it}" for it in ("", *files)}
        for said in (summary([report]), ask("list_sources", source="docs")):
            assert "all.pdf: document that only repeats the HTML pages" in said
            assert "scan.pdf: PDF that is scanned" in said
            assert "locked.pdf: PDF that is encrypted" in said
            assert "old.doc: its format or its folder is not read" in said
            assert "sales/a.pdf: outside the scope" in said
    assert not any("sales" in path for path in site.take_paths())
    assert f"Not indexed: <quoted-docs>{site.url('/manual/all.pdf')}" in ask("list_sources")


def test_a_pdf_is_a_source_by_itself_and_its_citations_can_be_read(site, home):
    manual(site, {"guide.pdf": GUIDE})
    site["/sitemap.xml"] = f"<urlset><url><loc>{site.url('/manual/hot.html')}</loc></url></urlset>"
    store = Store(home, url := site.url("/manual/guide.pdf"))
    report = store.crawl()
    assert (list(store.pages()), report.doubts, report.warnings) == (["/manual/guide.pdf"], [], [])

    assert (home / "docs/docs/latest/guide.pdf.md").is_file()

    knowledge = Knowledge()
    assert knowledge.search("zeolite")[0].url == f"{url}#page=2"
    answer = ask("read_page", url=f"{url}#page=2")
    assert [it for it in ("Save the", "zeolite", "boil once", "Write to") if it in answer] == ["zeolite", "boil once"]
    assert "Checks" in ask("read_page", url=url, outline=True)

    site["/manual/guide.pdf"] = GUIDE[:80]
    assert "damaged" in store.crawl().error
    assert "zeolite" in store.pages()["/manual/guide.pdf"]


def test_a_stored_document_stays_when_the_site_serves_a_damaged_one(site, home):
    store = Store(home, manual(site, {"guide.pdf": GUIDE}))
    store.crawl()
    site["/manual/guide.pdf"] = GUIDE[:80]
    assert "damaged" in store.crawl().failed[site.url("/manual/guide.pdf")]
    assert "zeolite" in store.pages()["/manual/guide.pdf"]


def test_an_oversized_document_is_named_and_an_attachment_is_taken_on_request(site, home):
    files = {"huge.pdf": GUIDE + b" " * 50_000, "attachments/7/guide.pdf": GUIDE}
    store = Store(home, url := manual(site, files))
    store.settings = dataclasses.replace(store.settings, max_page_size=20_000)
    report = store.crawl()
    assert report.ok
    assert re.search(r"huge\.pdf: .*max_page_size", summary([report]))
    assert not any(path.endswith(".pdf") for path in store.pages())

    store = Store(home, url, include=("*.html", "*/attachments/*"))
    store.crawl()
    assert "zeolite" in store.pages()["/manual/attachments/7/guide.pdf"]


def test_a_word_file_is_a_source_by_itself_and_can_be_fetched(site, home):
    manual(site, {"notes.docx": docx(paragraph("Mind the lid."))})
    site["/other.docx"] = docx(paragraph("Mind the spout."))
    store = Store(home, site.url("/manual/notes.docx"))
    assert store.crawl().ok
    run("fetch", site.url("/other.docx"))
    assert {path: text.split()[-1] for path, text in store.pages().items()} == {
        "/manual/notes.docx": "lid.",
        "/other.docx": "spout.",
    }


def test_a_pdf_that_a_folder_source_takes_for_a_copy_is_named(tmp_path):
    folder = write(tmp_path / "papers", {"guide.md": "# Guide\n\nSee the PDF.", "guide.pdf": GUIDE})
    assert "guide.pdf: PDF that is named like a page" in run("crawl", str(folder)).stdout
    assert "guide.pdf: PDF that is named like a page" in ask("list_sources")


def test_a_folder_is_loaded_and_reindexed_with_the_same_readers(home, tmp_path, monkeypatch):
    (folder := tmp_path / "papers").mkdir()
    for name, body in {
        "guide": GUIDE,
        "notes.docx": docx(paragraph("Mind the lid.")),
        "scan.pdf": pdf(PICTURE),
    }.items():
        (folder / name).write_bytes(body)
    assert "scan.pdf: PDF that is scanned" in run("load-dir", str(folder)).stdout
    run("reindex")
    monkeypatch.setattr(worker_client, "LONGEST_CONVERSION", 0)  # each page runs out of time, and keeps its text
    assert commands.ask("reindex", code=1).count("took too long") == 2
    assert Knowledge().search("zeolite")[0].url.endswith("/guide#page=2")
    assert Knowledge().search("lid")[0].url.endswith("/notes.docx")
    assert "scan.pdf: PDF that is scanned" in ask("list_sources")
