"""Finding out what an endpoint offers, by trying every transport at once."""

import asyncio
import dataclasses

from docspider.errors import FetchError
from docspider.watching.endpoint import FeedEndpoint, explained
from docspider.watching.transports import TRANSPORTS, Cursor

SECONDS = 0.9


class _Trial:
    """A listener that disconnects as soon as its transport has opened."""

    def __init__(self, deadline: asyncio.Timeout) -> None:
        self.works = False
        self._deadline = deadline

    def opened(self) -> None:
        self.works = True
        if not self._deadline.expired():
            self._deadline.reschedule(0)

    def received(self, text: str, event: str = "") -> None:
        """Ignore the message. The feed's real listener will receive it too."""


async def probe(endpoint: FeedEndpoint, cursor: Cursor, *, seconds: float = SECONDS) -> dict[str, FetchError | None]:
    """Try every transport, and map each to its error, or to None if it works."""

    async def attempt(name: str) -> FetchError | None:
        trial = _Trial(deadline := asyncio.timeout(seconds))
        try:
            with explained():
                async with deadline:
                    await TRANSPORTS[name](endpoint, dataclasses.replace(cursor), trial)
        except FetchError as error:
            return None if trial.works else error
        return None

    return dict(zip(TRANSPORTS, await asyncio.gather(*map(attempt, TRANSPORTS)), strict=True))
