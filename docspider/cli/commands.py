"""Each command's name, module and summary. The module defines `<name>_command`."""

GROUPS = {
    "Everyday": [
        ("crawl", "crawl", "Index a site by its address, or refresh what is due."),
        ("search", "search", "Find the sections that answer a question."),
        ("read", "read", "Show a page or a section."),
        ("status", "status", "Report on the sources and their freshness."),
        ("serve", "serve", "Show the index as a web page."),
        ("mcp-config", "setup", "Print the MCP settings for a coding agent."),
        ("schedule", "schedule", "Install, show or remove a timer that crawls what is due."),
    ],
    "More ways in": [
        ("init", "setup", "Write a seeds.toml to start from."),
        ("discover", "crawl", "Show what a crawl would take, storing nothing."),
        ("login", "login", "Sign in to a private site, for later crawls."),
        ("logout", "login", "Forget that sign-in."),
        ("fetch", "ingest", "Store single pages."),
        ("fetch-sitemap", "ingest", "Store the pages of a sitemap or llms.txt."),
        ("load-dir", "ingest", "Store local files: Markdown, HTML, PDF, Word and more."),
        ("load-text", "ingest", "Store pasted text as a page."),
    ],
    "Pages and versions": [
        ("pages", "pages", "List the stored pages and their files."),
        ("changes", "pages", "Show what recent crawls added, changed and removed."),
        ("versions", "versions", "List a source's versions."),
        ("diff", "versions", "Compare two versions, section by section."),
        ("check", "check", "Check that the docs still say what you rely on."),
    ],
    "Upkeep": [
        ("undo", "recovery", "Take back the last crawl that changed a source."),
        ("backup", "recovery", "Copy the whole index to one file."),
        ("restore", "recovery", "Replace the index with a backup."),
        ("rename", "rename", "Give a source another name."),
        ("remove", "prune", "Forget a source or one of its versions."),
        ("reindex", "upkeep", "Rebuild everything from the stored pages."),
        ("doctor", "upkeep", "Check the database, files, browser and model."),
        ("prune", "prune", "Drop expired pages and old history."),
    ],
    "Teams": [
        ("watch", "watch", "Keep the sources fresh, as a service."),
        ("probe", "watch", "Show which transports an endpoint offers."),
        ("manifest", "sharing", "List every page with its hash."),
        ("export", "sharing", "Write a source, or each one, to a portable pack."),
        ("import", "sharing", "Merge a pack from a file or an address."),
    ],
}
COMMANDS = {name: module for commands in GROUPS.values() for name, module, _ in commands}
