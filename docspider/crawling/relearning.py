"""After a walk: learning the site's template from all of its pages, and converting again those that it touches.

Each page records the rules that it was converted with, so the next crawl finishes what a kill has left undone.
"""

import asyncio
import dataclasses
import functools
from collections.abc import Sequence

from docspider.crawling import removal
from docspider.crawling.fetch import Fetcher
from docspider.crawling.start_page import StartPage
from docspider.crawling.walk import IN_FLIGHT, Walk
from docspider.errors import ConversionError, NotStoredError, StoreError
from docspider.navigation import template
from docspider.store.content import Content
from docspider.store.rows import PageRow


async def relearn(walk: Walk, unreached: Sequence[PageRow]) -> None:
    """Pages that are about to be removed have no say in the template."""
    run, version, before = walk.fetcher.run, walk.update.version, walk.facts.profile
    stored = {page.key: page for page in run.writer.pages(version.id)}
    gone = {*removal.weigh(stored, walk).gone, *unreached}
    pages = [page for page in stored.values() if page not in gone]
    known = run.writer.traits(version.id)
    if unread := [page for page in pages if known.get(page.id, template.UNKNOWN) == template.UNKNOWN]:
        await convert_again(walk.fetcher, unread)
        known = run.writer.traits(version.id)
    elif walk.update.follows_a_success and not gone and "stored" not in walk.results.values():
        return

    rules = template.learn(known.get(page.id, b"") for page in pages)
    if rules != before.template:
        walk.fetcher.assembler.profile = profile = dataclasses.replace(before, template=rules)
        facts = dataclasses.replace(walk.facts, profile=profile)
        # The site's page for unknown paths is known by its text, which may have lost lines too.
        fallback = facts.fallback and await StartPage(walk.fetcher, None, facts).fallback(facts)
        walk.facts = dataclasses.replace(facts, fallback=fallback)
        run.write(functools.partial(run.writer.set_profile, version.id, walk.facts.to_json()))
    in_force = frozenset(rules)
    await convert_again(walk.fetcher, [it for it in pages if template.is_outdated(known.get(it.id, b""), in_force)])


async def convert_again(fetcher: Fetcher, pages: Sequence[PageRow]) -> None:
    """This is no change of the site's, so it is not reported as one."""
    run, writer, assembler, pending = fetcher.run, fetcher.run.writer, fetcher.assembler, iter(pages)

    def store(page: PageRow, content: Content) -> None:
        if (now := writer.page(page.id)) and now.body_hash == page.body_hash:  # a fetch may have stored a newer one
            writer.reconvert_page(page, content)

    async def work() -> None:
        for page in pending:
            try:
                content = (await assembler.analyse(writer.fetched(page), offline=True)).analysis.content
            except (ConversionError, NotStoredError, StoreError):
                continue  # the page keeps the text that it has
            if content:
                run.write(functools.partial(store, page, content), content.size + 1)

    await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
    run.commit()
