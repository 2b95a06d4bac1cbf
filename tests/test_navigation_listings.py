import gzip

import pytest

from docspider.errors import ConversionError
from docspider.navigation import Listing, listings, read_listing, read_version_list

ROOT = "https://kettle.test/manual/"
SITEMAP = f"""<?xml version="1.0" encoding="UTF-8"?>
<m:urlset xmlns:m="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:images">
<m:url><image:image><image:loc>{ROOT}cup.png</image:loc></image:image><m:loc>
  {ROOT}setup
</m:loc></m:url>
<m:url><m:loc><![CDATA[{ROOT}view?a=1&b=2]]></m:loc></m:url>
<m:url><m:loc>{ROOT}view?a=2&b=3&amp;c=4</m:loc></m:url>
<m:url><m:loc>javascript:void(0)</m:loc></m:url><m:url/>
</m:urlset>"""


@pytest.mark.parametrize(
    "body",
    [SITEMAP.encode(), ("\n" + SITEMAP).encode("utf-8-sig"), SITEMAP.encode("utf-16"), gzip.compress(SITEMAP.encode())],
    ids=["plain", "marked", "wide", "compressed"],
)
def test_a_sitemap_gives_its_pages_and_not_its_images(body):
    pages = (ROOT + "setup", ROOT + "view?a=1&b=2", ROOT + "view?a=2&b=3&c=4")
    assert read_listing(body, ROOT + "sitemap.xml") == Listing(pages)


def test_an_index_gives_further_sitemaps():
    body = f"<sitemapindex><sitemap><loc>{ROOT}part.xml.gz</loc></sitemap></sitemapindex>".encode()
    assert read_listing(body, ROOT + "sitemap.xml") == Listing((), (ROOT + "part.xml.gz",))


def test_a_plain_list_gives_its_addresses():
    assert read_listing(f"{ROOT}a\r\n\r\n{ROOT}b\r\n{ROOT}a".encode(), ROOT).pages == (ROOT + "a", ROOT + "b")


def test_llms_txt_gives_its_links():
    body = b"# Kettle\n\n- [Setup](setup.md): how\n- [Cups](/manual/cups_(small)#top)\n- [API](api/llms.txt)\n"
    listing = read_listing(body + b"- [Everything](llms-full.txt)", ROOT + "llms.txt")
    assert listing == Listing((ROOT + "setup.md", ROOT + "cups_(small)"), (ROOT + "api/llms.txt",))


@pytest.mark.parametrize("body", [b"", b"Not found", b"<!doctype html><p>[a](b)\nhttps://kettle.test/a\n", b"\0\1\2"])
def test_what_is_no_listing_lists_nothing(body):
    assert read_listing(body, ROOT + "llms.txt") == Listing()


def test_entities_are_not_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE urlset [<!ENTITY a "inner"><!ENTITY b SYSTEM "{secret.as_uri()}">]>'
    entries = "".join(f"<url><loc>{ROOT}{name}</loc></url>" for name in ("&a;", "&b;", "c"))
    assert read_listing(f"{doctype}<urlset>{entries}</urlset>".encode(), ROOT).pages == (ROOT + "c",)


@pytest.mark.parametrize("body", [SITEMAP.encode()[:-20], gzip.compress(SITEMAP.encode())[:-20]], ids=["xml", "gzip"])
def test_a_sitemap_that_is_cut_short_is_refused(body):
    with pytest.raises(ConversionError, match="cut short"):
        read_listing(body, ROOT + "sitemap.xml")


def test_a_sitemap_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(ConversionError, match="larger than 1,000 bytes"):
        read_listing(gzip.compress(b" " * 100_000), ROOT, max_size=1000)
    monkeypatch.setattr(listings, "MAX_ENTRIES", 2)
    with pytest.raises(ConversionError, match="more than 2 entries"):
        read_listing(SITEMAP.encode(), ROOT)


@pytest.mark.parametrize(
    ("body", "versions"),
    [
        (
            b'[{"version": "2.0", "title": "Two", "aliases": ["latest"]}, {"version": "1.0"}]',
            {"2.0": "2.0/", "1.0": "1.0/"},
        ),
        (b'[{"name": "2.0 (stable)", "version": "2.0", "url": "/manual/stable/"}]', {"2.0": "stable/"}),
        (b'{"versions": ["2.0"]}', {"2.0": "2.0/"}),
        (b'{"2.0": "/manual/two/"}', {"2.0": "two/"}),
        (b'[1, null, {"version": 2}, {"version": "x", "url": "ftp://kettle.test/"}]', {}),
        (b"<html>", {}),
        (b"7", {}),
    ],
)
def test_a_version_list_gives_start_addresses(body, versions):
    assert read_version_list(body, ROOT + "versions.json") == {name: ROOT + path for name, path in versions.items()}
