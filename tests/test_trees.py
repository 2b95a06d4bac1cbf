import io
import random
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from commands import ask, write_seeds
from hypothesis import given
from hypothesis import strategies as st
from inprocess import Store
from loopback import page
from repositories import write

from docspider import navigation
from docspider.config import Source, load_config
from docspider.errors import FetchError
from docspider.navigation.mount import Mount
from docspider.records import Fetched, MenuEntry
from docspider.sources.contents import by_folders
from docspider.sources.safety import Safety
from docspider.sources.selection import Selection
from docspider.sources.trees import FolderTree, ZipTree

QUERY_LINK = "https://host.example/repo?path=/{path}&version=GBmain"
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "A" * 200


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data


def chosen(files, **keys):
    files = {name: text.encode() for name, text in files.items()}
    return set(Selection(Source(name="", url="", **keys), list(files), files.get, is_project=True).pages())


def test_a_projects_documentation_is_told_from_the_rest():
    pages = "README.md CHANGELOG.md docs/a.md docs/tests/how.md doc/b.txt site/text/c.html sdk/README.md book/all.adoc"
    pages += " guide/modules/ROOT/pages/d.adoc api/openapi.yaml"
    others = (
        "a.py LICENSE.md requirements.txt src/form.html tests/data/a.md vendor/x/docs/a.md .github/a.md docs/a.html"
    )
    others += " docs/_part.mdx docs/_includes/a.md docs/img/a.pdf book/one.adoc guide/modules/ROOT/examples/e.adoc"
    pages, others = f"{pages} docs/i18n/agents.md docs/id/cards.md", f"{others} docs/ja/a.md"
    files = dict.fromkeys(f"{pages} {others} guide/antora.yml docs/data.json".split(), "")
    files |= {
        "site/mkdocs.yml": "docs_dir: text\n",
        "book/all.adoc": "include::one.adoc[]\n",
        "api/openapi.yaml": "openapi: 3.1",
    }
    assert chosen(files) == set(pages.split())
    assert "book/one.adoc" in chosen(files | {"b.adoc": "See xref:book/one.adoc[]."})
    assert chosen(files, scope=("vendor/x/",)) == {"vendor/x/docs/a.md"}
    assert chosen(files, include=("*.py", "data/*")) == {"a.py", "tests/data/a.md"}
    assert chosen(files, scope=("docs",), exclude=("tests/", "docs/i")) == {"docs/a.md", "docs/ja/a.md"}


def test_the_contents_follow_the_folders_in_the_order_of_the_projects_lists():
    paths = ["docs/index.md", "docs/a10.md", "docs/a9.md", "docs/use/x.md", "docs/use/y.md", "docs/z.md"]
    lists = {"mkdocs.yml": b"nav:\n- Z: z.md\n- Use:\n  - use/y.md\n  - use/x.md\n"}
    titled = {path: MenuEntry(path, Path(path).stem, 0) for path in paths}
    entries = by_folders(Mount(QUERY_LINK, tuple(paths)), titled, lists, lambda path: lists.get(path, b""))
    assert [">" * it.level + it.title for it in entries] == ["index", "z", "use", ">y", ">x", "a9", "a10"]


@pytest.mark.parametrize("link", [QUERY_LINK, "file:///srv/lamp/{path}"])
@pytest.mark.parametrize("href", ["../b/index.md", "../b/", "../b", "../b/index.html", "/b/"])
def test_a_link_leads_to_the_stored_page_however_it_is_spelt(link, href):
    scope = navigation.Scope(link=link, files=("docs/a/one.md", "docs/b/index.md"))
    body = f"# One\n\n[Two]({href}#top)\n\n## More\n\nWords.\n".encode()
    fetched = Fetched(scope.mount.cite("docs/a/one.md"), body, "", path="docs/a/one.md")
    document = navigation.read(fetched, navigation.Profile(scope=scope), Source(name="", url="")).document
    assert f"[Two]({scope.mount.cite('docs/b/index.md')}#top)" in document.markdown
    assert document.markdown[document.sections[1].start : document.sections[1].end] == "## More\n\nWords."


@given(st.text(min_size=1), st.sampled_from([QUERY_LINK, "file:///srv/a%20b/{path}"]))
def test_any_path_comes_back_from_its_addresses(path, link):
    mount = Mount(link)
    assert mount.path_of(mount.cite(path)) == mount.path_of_made_up(mount.made_up(path)) == path


def test_secrets_ignored_files_and_packages_are_withheld_unless_named():
    kept = ["a.md", "secrets.md", "keep.log", "sub/drafts.md", "env/setup.md", "vendor/notes.md"]
    withheld = [".env", "sub/.env.local", "id_rsa", "tls.key", ".aws/config", "a.log", "drafts/a.md", "sub/own.md"]
    withheld += ["node_modules/x/a.md", "py311/lib/a.md", "outer.md"]
    write(".", {".git/HEAD": "", ".gitignore": "/work/outer.md\nwork/\n*.log\n"})
    rules = {
        ".gitignore": "!keep.log\n!\ndrafts/\n",
        "sub/.gitignore": "/own.md\n",
        "py311/pyvenv.cfg": "",
        "a.txt": KEY,
    }
    tree = FolderTree(write("work", dict.fromkeys(kept + withheld, "Words.") | rules), 1000)
    assert [path for path in [*kept, *withheld, "a.txt"] if Safety(tree, ["**/*"]).include(path)] == kept
    named = Safety(tree, [".env", "drafts/*.md", "a.txt"])
    assert [path for path in [*withheld, "a.txt"] if named.include(path)] == [".env", "drafts/a.md", "a.txt"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_ignore_files_mean_what_they_mean_to_git():
    paths = {f"{folder}{name}" for folder in ("", "a/", "a/b/", "c/a/") for name in ("x.md", "y.txt")}
    rules = ["*", "a", "/a/", "a/*", "a/**", "**/b", "*.txt", "!*.md", "!a/", "!*/", "!a/x.md", "/x.md", "[", "!y.txt"]
    folder, chance = write("work", dict.fromkeys(paths, "")), random.Random(1)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    for _ in range(40):
        write(folder, {".gitignore": "\n".join(chance.sample(rules, 3)), "a/.gitignore": chance.choice(rules)})
        listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-per-directory=.gitignore"], cwd=folder)
        safety = Safety(FolderTree(folder, 1000), ())
        assert {path for path in paths if not safety.why_not(path)} == paths.intersection(listed.decode().split())


def test_what_should_not_have_been_stored_is_erased_with_its_old_copies(home):
    drafts = {f"drafts/{number}.md": "# Draft\n\nfirsthush\n" for number in range(12)}
    folder = write("notes", drafts | {"a.md": "# A\n\nWords.\n"})
    store = Store(home, str(folder / "**" / "*.md"), kind="files")
    store.crawl()
    write(folder, {"drafts/0.md": "# Draft\n\nsecondhush\n"})
    store.crawl()
    write(folder, {".gitignore": "drafts/\n"})
    report = store.crawl()
    assert (report.ok, report.pages, report.removed) == (True, 1, 12)
    ask("undo", "docs")
    assert b"hush" not in store.everything() + b"".join(file.read_bytes() for file in home.glob("index.db*"))


def test_paths_in_the_configuration_start_at_its_folder():
    tables = (
        f"[[source]]\nname = 's{number}'\nurl = '{url}'\n"
        for number, url in enumerate([r".\a\b", "m.zip", "git+file:r"])
    )
    write_seeds("".join(tables))
    config = load_config(trust_cwd=True)
    top = config.path.parent
    assert [(it.kind, it.url) for it in config.sources] == [
        ("folder", str(top / "a" / "b")),
        ("zip", str(top / "m.zip")),
        ("git", f"git+{(top / 'r').as_uri()}"),
    ]


def test_a_zipped_html_manual_is_read_like_its_site(site, home):
    menu = ["index.html", "wick.html", "fuel.html"]
    files = {f"manual/{name}": page(Path(name).stem.title(), menu=menu) for name in (*menu, "genindex.html")}
    site["/manual.zip"] = zipped(files | {"../slip.md": "# Slip", "/root.md": "# Root"}).getvalue()
    store = Store(home, site.url("/manual.zip"), kind="zip")
    assert store.crawl().pages == 3
    assert [entry.url for entry in store.contents()] == [site.url(f"/manual.zip/manual/{name}") for name in menu]
    assert "Fuel" not in store.pages()["/manual.zip/manual/wick.html"]
    site["/manual.zip"] = b"PK cut short"
    assert "damaged" in store.crawl().error
    assert len(store.pages()) == 3


def test_a_line_that_every_page_of_a_manual_repeats_is_dropped(home):
    words = ["wick", "fuel", "glass", "flame", "soot", "trim", "hook", "shade"]
    body = "<p>All about the {0}, in a few plain words of its own.</p><div class='legal'>Copyright 2020 Acme Ltd.</div>"
    folder = write("manual", {f"{word}.html": page(word.title(), body.format(word)) for word in words})
    store = Store(home, str(folder), kind="folder", link=QUERY_LINK)
    assert store.crawl().added == store.crawl().unchanged == len(words)
    assert not [text for text in store.pages().values() if "Copyright" in text]
    assert (home / "docs/docs/latest/wick.md").exists()


def test_a_zip_bomb_is_refused():
    with pytest.raises(FetchError, match="would unpack"):
        ZipTree(zipped({f"{number}.md": "a" * 900_000 for number in range(3)}), 1_000_000)
