"""A documentation site, crawled by its navigation from any one of its pages."""

import dataclasses

from docspider import urls, versions
from docspider.config.model import UNVERSIONED
from docspider.crawling import toc
from docspider.crawling.audit import Audit
from docspider.crawling.frontier import Tier
from docspider.crawling.listings import Listings
from docspider.crawling.name_indexes import read_name_indexes
from docspider.crawling.repeats import drop_repeats
from docspider.crawling.start_page import SiteFacts, StartPage
from docspider.crawling.walk import Walk
from docspider.records import MenuEntry
from docspider.sources.walked import WalkedKind
from docspider.store.rows import PageRow, VersionRow


class SiteKind(WalkedKind):
    """Learns the scope and the version from the start page, then follows menus and links."""

    has_scope = True

    async def learn(self) -> SiteFacts:
        return await StartPage(self.fetcher, self.earlier, self.before).read()

    def is_same_doc_set(self, row: VersionRow, start: str) -> bool:
        scope = SiteFacts.from_json(self.writer.profile(row.id)).profile.scope
        return super().is_same_doc_set(row, start) or not scope.rejects(start)

    def version_name(self, facts: SiteFacts) -> str:
        source, earlier = self.source, self.earlier
        # Docs that were stored as `latest` stay there, or that copy would go stale and still answer by default.
        stays = earlier and (earlier.name, earlier.config.kind) == (UNVERSIONED, source.kind) and not source.versions
        own = source.version or ("" if stays else facts.profile.version) or UNVERSIONED
        return own if not source.versions or self._choose_versions(own, facts) else ""

    def _choose_versions(self, own: str, facts: SiteFacts) -> bool:
        """Make jobs of the other versions that the source asks for. Returns whether it asks for this one."""
        offered = {name: url for name, url in facts.profile.other_versions.items() if name != own}
        names = [*offered] if own == UNVERSIONED and offered else [own, *offered]
        chosen = versions.pick(names, self.source.versions)[: self.source.max_versions or None]
        if not chosen:
            have = ", ".join(versions.newest_first(names))
            self.report.warn(f"The site has no version that `versions` names, so {own} was taken. It has: {have}.")
            return True
        for name in filter(offered.__contains__, chosen):
            source = dataclasses.replace(self.source, url=offered[name], version=name, versions=0, scope=())
            source = source if urls.same_host(source.url, self.source.url) else source.without_credentials()
            self.further_jobs.append(dataclasses.replace(self.job, source=source, remembered=False))
        if own not in chosen and self.job.remembered:  # another version must carry the choice into later runs
            carrier = dataclasses.replace(self.further_jobs[0].source, versions=self.source.versions)
            self.further_jobs = [dataclasses.replace(self.job, source=carrier)]
        return own in chosen

    def begin_walk(self, walk: Walk) -> None:
        self.report.generator, self.report.scope = walk.facts.profile.generator, walk.facts.profile.scope.prefixes
        self.run.display.announce(self.report)
        walk.frontier.add(walk.facts.start, 0, Tier.MENU)

    async def audit(self, walk: Walk, listings: Listings) -> None:
        audit = Audit(walk, listings.visits)
        while folders := await audit.missing_parts():
            walk.facts = walk.facts.widened(folders)
            self.fetcher.assembler.profile, self.report.scope = walk.facts.profile, walk.facts.profile.scope.prefixes
            self.report.notes += [f"{folder} was added to the scope, as a part of the same site." for folder in folders]
            walk.frontier.widen(walk.facts.profile.scope)
            await walk.run()
        await walk.update.wait_until_stored()
        walk.facts = dataclasses.replace(walk.facts, kinships=audit.kinships)
        self.report.doubts = audit.doubts()
        if "stored" in walk.results.values() or not walk.update.follows_a_success:
            drop_repeats(walk)
        await read_name_indexes(walk, listings.visits)

    def update_structure(self, walk: Walk, pages: dict[str, PageRow]) -> None:
        writer, update, entries = self.writer, walk.update, walk.frontier.entries
        inbound = {page.id: entries[key].inbound for key, page in pages.items() if key in entries}
        writer.set_inbound(update.version.id, inbound)
        visited = (entry.visit for entry in entries.values() if entry.visit)
        menus_changed = any(it.menu != (walk.known[it.url].menu if it.url in walk.known else "") for it in visited)
        was_whole = update.follows_a_success and not update.version.incomplete
        if menus_changed or not was_whole or writer.count_changes(update.crawl_id):
            writer.set_toc(update.version.id, _contents(walk, pages))


def _contents(walk: Walk, pages: dict[str, PageRow]) -> list[MenuEntry]:
    frontier, merged = walk.frontier, {""}

    def menu_of(key: str) -> list[MenuEntry]:
        entry = frontier.entries.get(key)
        if not (entry and entry.visit) or entry.visit.menu in merged:
            return []
        merged.add(entry.visit.menu)
        return walk.menu(entry.visit.menu)

    def alias(key: str) -> str:
        if key not in frontier.entries:
            return key
        end = frontier.end_of(frontier.entries[key])
        return urls.page_key(end.visit.detail) if end.visit and end.visit.outcome == "duplicate" else end.key

    titled = {key: MenuEntry(page.url, page.title, 0) for key, page in pages.items()}
    if walk.job.preview:
        titled |= {key: MenuEntry(entry.url, "", 0) for key, entry in walk.over_limit.items()}
    hubs = [key for key, entry in frontier.entries.items() if entry.visit and entry.visit.outcome == "hub"]
    return toc.merge(alias(urls.page_key(walk.facts.start)), menu_of, titled, alias, sorted(hubs))
