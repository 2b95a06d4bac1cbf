"""Reads a start page as a crawl does, with a dict in place of the site."""

from dataclasses import replace

from docspider.navigation import Profile, profile_site, read


def with_files(fetched, profile, source, files, asked=None):
    """The page with every file that it asks for. What `files` lacks, the site lacks."""
    while wanted := read(fetched, profile, source, convert=False).wanted:
        if asked is not None:
            asked += wanted
        found = {url: files.get(url, "").encode() for url in wanted}
        fetched = replace(fetched, attachments={**fetched.attachments, **found})
    return fetched


def read_start(fetched, source, files=None, asked=None):
    """The profile and the start page's reading."""
    fetched = with_files(fetched, Profile(), source, files or {}, asked)
    profile = profile_site(fetched, source)
    return profile, read(fetched, profile, source)
