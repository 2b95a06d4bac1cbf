"""Whether a page beyond the scope is a part of the doc set all the same."""

from typing import Literal

from docspider.config.model import Source
from docspider.navigation.anatomy import dissect
from docspider.navigation.contents import is_side_menu
from docspider.navigation.model import Profile
from docspider.navigation.page import AttachmentsNeededError, Page
from docspider.readers import HTML, reader_for
from docspider.records import Fetched

# A stranger was built by another program or theme. A neighbour looks alike, but has a side menu of its own.
Kinship = Literal["stranger", "neighbour", "part"]


def style_of(page: Page) -> tuple[str, ...]:
    """The addresses of a page's style sheets, which the pages of one build share."""
    sheets = page.resolve_all(link.get("href", "") for link in page.related("stylesheet"))
    return tuple(sorted({url.partition("?")[0] for url in sheets}))


def kinship_of(fetched: Fetched, profile: Profile, source: Source) -> Kinship:
    """How a page stands to the doc set that `profile` describes."""
    if reader_for(fetched) is not HTML:
        return "stranger"
    anatomy = dissect(Page(fetched), profile, source)
    ours, theirs = set(profile.style), set(style_of(anatomy.page))
    if anatomy.generator.name != profile.generator or 2 * len(ours & theirs) < max(len(ours), len(theirs)):
        return "stranger"
    try:
        sidebars = anatomy.sidebars
    except AttachmentsNeededError:
        return "stranger"
    lists_ours = sum(not profile.scope.rejects(entry.url) for part in sidebars for entry in part if entry.url) > 1
    return "neighbour" if is_side_menu(anatomy.page, sidebars) and not lists_ours else "part"
