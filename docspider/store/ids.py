"""Row ids that nest: a version's pages, and a page's sections, each lie in one range.

FTS5 can then be confined to a version by rowid, and a section's page and version are known without a join.
"""

PAGE_BITS = 22
SECTION_BITS = 20


def page_range(version_id: int) -> tuple[int, int]:
    """The lowest and highest page id of a version."""
    return version_id << PAGE_BITS, ((version_id + 1) << PAGE_BITS) - 1


def section_range(first_page_id: int, last_page_id: int) -> tuple[int, int]:
    """The lowest and highest section id of a run of pages. A page's sections are numbered in reading order."""
    return first_page_id << SECTION_BITS, ((last_page_id + 1) << SECTION_BITS) - 1


def page_of(section_id: int) -> int:
    return section_id >> SECTION_BITS


def version_of(page_id: int) -> int:
    return page_id >> PAGE_BITS
