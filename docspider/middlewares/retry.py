"""Scrapy's retries, with a source's own number of them and a growing wait before each."""

import asyncio

from scrapy import Request
from scrapy.downloadermiddlewares import retry
from scrapy.http import Response

from docspider.errors import FetchError
from docspider.middlewares.client import is_challenge
from docspider.middlewares.pacing import got_no_answer
from docspider.middlewares.policy import PROBE, source_of


class RetryMiddleware(retry.RetryMiddleware):
    """Retries what may pass, but never a bot check, and a probe only after "too many requests"."""

    async def process_request(self, request: Request) -> None:
        request.meta.setdefault("max_retry_times", source_of(request, self.crawler).retries)
        if attempt := request.meta.get("retry_times"):
            await asyncio.sleep(self.crawler.settings.getfloat("DOCSPIDER_BACKOFF") * 2 ** min(attempt - 1, 6))

    def process_response(self, request: Request, response: Response) -> Request | Response:  # type: ignore[override]
        if is_challenge(response) or (request.meta.get(PROBE) and response.status != 429):
            return response
        return super().process_response(request, response)

    def process_exception(self, request: Request, exception: Exception) -> Request | Response | None:  # type: ignore[override]
        if isinstance(exception, FetchError) and (request.meta.get(PROBE) or not got_no_answer(exception)):
            return None
        return super().process_exception(request, exception)
