"""Committed pages get their `.md` and `.meta.json` files."""

from typing import Any

from docspider.errors import StoreError
from docspider.middlewares.policy import Component


class SidecarPipeline(Component):
    """Writes the files of all the pages of a transaction when the first of its items arrives."""

    def process_item(self, item: Any) -> Any:
        if run := getattr(self.crawler.spider, "docspider_run", None):  # a spider that stores no page has none
            try:
                run.write_files()
            except StoreError as error:
                run.stop(str(error))
        return item
