"""What to request: a doc site, a sitemap, single pages, local files."""
