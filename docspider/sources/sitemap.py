"""The pages that a sitemap, a sitemap index or an llms.txt lists."""

import dataclasses

from docspider.crawling.listings import Listings
from docspider.crawling.start_page import SiteFacts
from docspider.sources.walked import WalkedKind


class SitemapKind(WalkedKind):
    """Takes the listed pages, and follows no link."""

    async def learn(self) -> SiteFacts:
        return dataclasses.replace(await super().learn(), listings=(self.source.url,))

    def why_unlisted(self, listings: Listings) -> str:
        self.report.counts_fetched, url = True, self.source.url
        if listings.visits and url not in listings.problems:
            return ""
        return f"The sitemap {url} failed: {(listings.problems | listings.absent).get(url, 'it lists no page')}."
