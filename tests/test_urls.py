from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docspider import urls
from docspider.store import names

BASE = "https://docs.example/manual/a/page.html"
PIECES = [
    "/",
    "..",
    ".",
    "\\",
    "%2e",
    "%2F",
    "%00",
    "?",
    "#",
    "#/",
    "//",
    ":",
    "@",
    "[",
    " ",
    "aux",
    "CON.x",
    ".md",
    "é",
    "𝒳" * 40,
    "a" * 200,
]
hrefs = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=10).map("".join)


@pytest.mark.parametrize(
    ("href", "resolved"),
    [
        ("../b/", "https://docs.example/manual/b/"),
        (" next page.html#part\n", "https://docs.example/manual/a/next%20page.html"),
        ("..\\b\\c.html", "https://docs.example/manual/b/c.html"),
        ("#options", BASE),
        ("?x=1", f"{BASE}?x=1"),
        ("#/setup?id=linux", f"{BASE}#/setup"),
        ("HTTPS://user:pw@Docs.Example:443/manual/../%2e%2e/private", "https://docs.example/private"),
        ("//bücher.example", "https://xn--bcher-kva.example/"),
        *((href, None) for href in ("mailto:a@b", "javascript:x()", "file:///etc/passwd", "http://[", "http://a:b")),
    ],
)
def test_links_resolve_as_in_a_browser(href, resolved):
    assert urls.resolve(BASE, href) == resolved


@given(hrefs)
def test_any_link_resolves_to_nothing_or_to_a_stable_clean_address(href):
    if url := urls.resolve(BASE, href):
        assert url.isascii()
        assert url.isprintable()
        assert ".." not in urlsplit(url).path.split("/")
        assert urls.page_key(urls.resolve(BASE, url)) == urls.page_key(url)


@given(st.sampled_from([BASE, f"{BASE}#/route"]), st.text(min_size=1))
def test_any_anchor_survives_citing(url, anchor):
    assert urls.split_anchor(urls.cite(url, anchor)) == (url, anchor)


@given(st.sampled_from(["http://A.example:80/a/b", "https://x.example/a b/../c//", "file:///a/b"]), st.text("ab._-"))
def test_a_plain_name_resolves_as_it_does_after_a_dot(base, name):
    assert not name or urls.resolve(base, name) == urls.resolve(base, f"./{name}")


def test_spellings_of_one_page_share_a_key_and_different_pages_do_not():
    pages = [
        ["https://x.example/a", "http://www.x.example/a.html#b", "https://X.example:443//%61.md?utm_source=y"],
        ["https://x.example/a/", "https://x.example/a/index.html"],
        ["https://x.example/A"],
        ["https://x.example:8443/a"],
        ["https://x.example/a?p=1&q=2", "https://x.example/a?q=2&p=1"],
        ["https://x.example", "https://x.example/#/", "https://x.example/index.html#/README"],
        ["https://x.example/#/a", "https://x.example/#/a.md?id=b", "https://x.example/#!/a"],
    ]
    keys = [{urls.page_key(url) for url in spellings} for spellings in pages]
    assert [len(found) for found in keys] == [1] * len(pages)
    assert len(set().union(*keys)) == len(pages)


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("/a/", True),
        ("/manual/*", True),
        ("manual/*.html", True),
        ("*.html", True),
        ("https://*/page.html", True),
        ("*.htm", False),
        ("anual/*", False),
        ("pag?", False),
    ],
)
def test_patterns(pattern, fits):
    assert urls.matches(BASE, pattern) == fits


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("docs.memvid.com", "memvid"),
        ("www.bbc.co.uk", "bbc"),
        ("flask.readthedocs.io", "flask"),
        ("docs.rs", "docs"),
        ("wiki", "wiki"),
        ("127.0.0.1:80", "localhost"),
    ],
)
def test_a_site_is_named_after_its_owner(host, name):
    assert urls.site_name(f"https://{host}/docs/") == name


@given(hrefs, hrefs, hrefs, st.integers(130, 259))
def test_any_page_gets_a_short_name_that_is_legal_on_windows_and_inside_its_folder(source, version, href, room):
    folder = names.version_folder(source, version)
    url = f"https://docs.example/{href}"
    path = names.alternative(names.page_path(folder, url, base="https://docs.example/manual/", room=room), url)

    parts = PurePosixPath(path).parts
    assert parts == PureWindowsPath(path).parts == tuple(path.split("/"))
    assert "/".join(parts[:2]) == folder
    assert len(f"{names.sidecar_of(path)}.tmp".encode("utf-16-le")) // 2 <= room
    for part in parts:
        assert part.isprintable()
        assert part == part.strip(". ")
        assert not set(part) & set('<>:"\\|?*')
        assert part.partition(".")[0].upper() not in {"CON", "PRN", "AUX", "NUL", "COM1", "LPT1"}
        assert len(part.encode()) <= 240


@given(hrefs, hrefs)
def test_different_texts_get_different_names(first, second):
    assert (names.safe_name(first) == names.safe_name(second)) == (first == second)


@pytest.mark.parametrize(
    ("url", "path"),
    [("", "index.md"), ("a/b.html", "a/b.md"), ("a/", "a/index.md"), ("#/setup", "setup.md"), ("größe", "größe.md")],
)
def test_ordinary_pages_get_ordinary_names(url, path):
    base = "https://docs.example/manual/"
    assert names.page_path("s/v", base + url, base=base) == f"s/v/{path}"
