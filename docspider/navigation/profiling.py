"""From a start page, and then a few samples, to the profile with which the whole doc set is read."""

import re
from collections.abc import Sequence
from dataclasses import replace

from docspider import urls
from docspider.config.model import Source
from docspider.errors import ConversionError
from docspider.navigation import addresses, contents, inference, registry
from docspider.navigation.anatomy import Anatomy, dissect
from docspider.navigation.content import with_first_template
from docspider.navigation.kinship import style_of
from docspider.navigation.model import Profile
from docspider.navigation.page import AttachmentsNeededError, Page, has, hrefs_in, text_of
from docspider.navigation.scope import PRINT, Scope, is_document
from docspider.readers import HTML, reader_for
from docspider.records import Fetched

SAMPLES = 5
_ON_ONE_PAGE = re.compile(
    r"((view|read|all|everything) )+(on|as|in) (a single|single|one) page|(single|one)[- ]page (html|version|view)",
    re.IGNORECASE,
)
_SPHINX_TRACES = re.compile(rb"_static/|headerlink|reference internal|[Ss]phinx|pydoctor|mkdocstrings")
_SEPARATOR = re.compile(r" (?:\||—|::|–|·|-) ")


def profile_site(start: Fetched, source: Source) -> Profile:
    """What a start page shows of its doc set. Raises ConfigError for an unknown generator or a bad selector."""
    if source.generator != "auto":
        registry.named(source.generator)
    if (reader := reader_for(start)) and reader.signature and not source.scope:  # a PDF is a doc set by itself
        return Profile(scope=Scope((start.url.partition("?")[0],), start=start.url), version=_version_in(start.url))
    anatomy = _dissect(start, Profile(), source)
    page, generator = anatomy.page, anatomy.generator
    unmatched = [css for css in vars(source.selectors).values() if css and not page.select(css)]
    warnings = [f"The selector {css!r} matches nothing on the start page." for css in unmatched]

    menus = anatomy.navbars if source.navigation == "navbar" and not source.selectors.menu else anatomy.sidebars
    scope = _scope(anatomy)
    entries = (entry.url for part in menus for entry in part if entry.url and not is_document(entry.url))
    listed = {urls.page_key(url) for url in entries if not scope.rejects(url)}
    has_menu = bool(listed - {urls.page_key(scope.prefixes[0])})  # a logo that links home is no menu
    follows_links = source.navigation != "auto" and not has_menu
    if follows_links:
        warnings.append(f"The start page has no {source.navigation} menu, so its links are followed instead.")
    warnings += _doubts(page, scope)

    main = scope.prefixes[0]
    version = _version_in(main) or generator.version(page)  # the address outlasts a patch release
    is_guesswork = not anatomy.known_content or not (source.scope or generator.root(page))
    return Profile(
        generator=generator.name,
        scope=scope,
        title=generator.site_title(page) or _site_title(page, main),
        version=version,
        other_versions=_other_versions(anatomy, scope, version),
        version_lists=tuple(generator.version_lists(page)),
        sitemaps=_listings(anatomy, main) if source.navigation == "auto" or follows_links else (),
        warnings=tuple(warnings),
        wants_samples=SAMPLES if is_guesswork and generator.has_menus else 0,
        follows_links=follows_links,
        rendered=start.rendered,
        has_menu=has_menu or not generator.has_menus,
        is_plain=not has(page.root, "script", "frame", "iframe"),
        is_shell=has(page.root, "frame", "iframe") and contents.scripts_name_pages(page),
        root_stated=bool(generator.root(page)),
        style=style_of(page),
    )


def learn(profile: Profile, samples: Sequence[Fetched], source: Source) -> Profile:
    """The profile with the furniture that the samples repeat, and the scope that their menus span."""
    anatomies = []
    for sample in samples:
        try:
            anatomies.append(_dissect(sample, profile, source))
        except ConversionError:
            continue  # it is reported when it is read
    scope = profile.scope if source.scope else _rescope(profile.scope, anatomies)
    return with_first_template(replace(profile, scope=scope, wants_samples=0), [it.text for it in anatomies])


def _dissect(fetched: Fetched, profile: Profile, source: Source) -> Anatomy:
    if reader_for(fetched) is not HTML:
        fetched = Fetched(fetched.url, b"")
    anatomy = dissect(Page(fetched, leads=profile.scope.start in ("", fetched.url)), profile, source)
    try:
        _ = anatomy.contents
    except AttachmentsNeededError:
        anatomy.contents = contents.Contents()
    try:
        _ = anatomy.sidebars, anatomy.navbars
    except AttachmentsNeededError:
        anatomy.sidebars = anatomy.navbars = []
    return anatomy


def _scope(anatomy: Anatomy) -> Scope:
    source, url = anatomy.source, anatomy.page.url
    prefixes = tuple(urls.resolve(url, prefix) or prefix for prefix in source.scope)
    prefixes = prefixes or inference.infer_prefixes(anatomy)
    return Scope(
        prefixes,
        source.include,
        source.exclude,
        start=url,
        inferred=not source.scope,
        kept=inference.kept_names(anatomy, prefixes),
        skips=(*anatomy.generator.skips, *_skips_by_label(anatomy, prefixes[0])),
    )


def _skips_by_label(anatomy: Anatomy, prefix: str) -> list[tuple[str, str]]:
    """Patterns for what only its link tells from a page: the whole manual at once, help on buttons, a version."""
    page, entries = anatomy.page, [entry for part in anatomy.sidebars for entry in part]
    skips = {}
    for link in page.body.iter("a"):
        label = text_of(link)
        reason = "help on the site's buttons" if label == "?" else PRINT if _ON_ONE_PAGE.fullmatch(label) else ""
        if reason and (url := page.resolve(link.get("href", ""))).startswith(prefix) and url != prefix:
            skips[f"^{re.escape(url.removeprefix(prefix))}$"] = reason
        elif addresses.may_be_version(label) and label.islower():
            there = page.resolve(link.get("href", ""))
            if there.startswith(f"{prefix}{label}/") and not page.url.startswith(f"{prefix}{label}/"):
                is_listed = any(e.url.startswith(f"{prefix}{label}/") and e.title != label for e in entries)
                skips |= {} if is_listed else {f"^{re.escape(label)}/": "other version"}
    return list(skips.items())


def _rescope(scope: Scope, anatomies: list[Anatomy]) -> Scope:
    """Correct a scope that was inferred from a page without a side menu, such as a landing page."""
    key = urls.page_key(scope.start)
    with_menus = [anatomy for anatomy in anatomies if sum(map(len, anatomy.sidebars)) > 2]
    if not with_menus or any(urls.page_key(anatomy.page.url) == key for anatomy in with_menus):
        return scope
    spans = [_scope(anatomy) for anatomy in with_menus]
    ours, theirs = scope.prefixes[0], min((span.prefixes[0] for span in spans), key=len)
    agreed = all(span.prefixes[0].startswith(theirs) for span in spans)
    beyond = theirs.removeprefix(ours).split("/")
    if agreed and (ours.startswith(theirs) or (not addresses.folders(ours) and any(map(addresses.is_manual, beyond)))):
        widest = next(span for span in spans if span.prefixes[0] == theirs)
        return replace(scope, prefixes=widest.prefixes, kept=tuple(sorted({*scope.kept, *widest.kept})))
    return scope


def _doubts(page: Page, scope: Scope) -> list[str]:
    site = addresses.host(page.url)
    links = [url for url in page.resolve_all(hrefs_in(page.body)) if addresses.host(url) == site]
    outside = sum(scope.rejects(url) in ("outside the scope", "other site") for url in links)
    if outside < 5 or outside < 0.9 * len(set(links) - {page.url}):
        return []
    return [
        f"The scope {', '.join(scope.prefixes)} leaves out {outside} of the start page's {len(links)} links "
        "to its own site. Set `scope` if they belong to the doc set."
    ]


def _site_title(page: Page, prefix: str) -> str:
    """A front page's title starts with the site's, and that of other pages ends with it."""
    parts = [part for part in _SEPARATOR.split(page.title) if not addresses.is_version(part)] or [""]
    is_front = urls.page_key(prefix) in urls.near_keys(page.url)
    if is_front and parts[0].lower() not in ("home", "index", "introduction", "overview", "welcome"):
        return page.meta("og:site_name") or parts[0]
    return page.meta("og:site_name") or (parts[-1] if len(parts) > 1 and parts[0] != parts[-1] else "")


def _version_in(prefix: str) -> str:
    path = addresses.folders(prefix)
    return next(filter(None, (addresses.version_of(path[:end]) for end in range(len(path), 0, -1))), "")


def _other_versions(anatomy: Anatomy, scope: Scope, version: str) -> dict[str, str]:
    """Versions that the version menu names, and those that links show by their addresses."""
    page = anatomy.page
    bounds = replace(scope, include=(), exclude=())
    found: dict[str, str] = {}
    for link in page.select(anatomy.generator.versions):
        name, url = text_of(link), page.resolve(link.get("href", ""))
        if url and addresses.may_be_version(name) and bounds.rejects(url):
            found.setdefault(name, url)
    ours = addresses.folders(scope.prefixes[0])
    options = [option.get("value", "") for option in page.root.iter("option") if "/" in option.get("value", "")]
    for url in page.resolve_all([*hrefs_in(page.body), *options]):
        if bounds.rejects(url) == "other version" and url not in found.values():
            names = addresses.flat(url).split("/")[len(addresses.shared(ours, addresses.folders(url))) + 1 :]
            versions = (
                addresses.version_in(name) or (name if addresses.may_be_version(name) else "") for name in names
            )
            found.setdefault(next(filter(None, versions), ""), url)
    return {name: url for name, url in found.items() if name and name != version}


def _listings(anatomy: Anatomy, prefix: str) -> tuple[str, ...]:
    """Where the site may list its pages: sitemaps, llms.txt and search indexes."""
    if not prefix.endswith("/"):
        return ()
    page, root = anatomy.page, anatomy.generator.root(anatomy.page)
    indexes = [root + name for name in anatomy.generator.listings if root] or contents.search_indexes(page)
    if not root and _SPHINX_TRACES.search(page.fetched.body):  # asking every site would cost a request too many
        indexes.append(f"{prefix}objects.inv")
    folder, top = prefix, addresses.folder_url(prefix, ())
    declared = page.resolve_all(link.get("href", "") for link in page.related("sitemap"))
    declared = [url for url in declared if addresses.host(url) == addresses.host(prefix)][:1]
    # A site of several manuals, as Antora builds, has one sitemap for all of them.
    built = addresses.folder_url(prefix, addresses.shared(contents.build_folder(page) or (), addresses.folders(prefix)))
    sitemaps = declared or [f"{place}sitemap.xml" for place in (folder, built, top)]
    return tuple(dict.fromkeys([*sitemaps, f"{folder}llms.txt", f"{top}llms.txt", *indexes]))
