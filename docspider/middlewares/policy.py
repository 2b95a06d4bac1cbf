"""A request's policy is the `Source` in its meta. A request of any other spider gets a source made of the defaults."""

import dataclasses
import weakref
from typing import TYPE_CHECKING, Any, Self

from docspider import urls
from docspider.config import Config, Source, load_config
from docspider.errors import ConfigError, FetchError
from docspider.signin.sessions import signed_in

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings

# Keys of `Request.meta`.
SOURCE = "docspider_source"  # a Source, or the name of one in seeds.toml
PROBE = "docspider_probe"  # the address is a guess, so its failure is not retried or held against the host
CRAWL_DELAY = "docspider_crawl_delay"  # from robots.txt
SECRET_QUERY = "docspider_secret_query"  # the handler adds it to the address, so that no log or response has it
TIME_LEFT = "docspider_time_left"  # of the timeout, where robots.txt has used some of it
CALLER = "docspider_caller"  # a future that is cancelled when nobody waits for the answer any more

# Scrapy's settings that hold where a source does not state the key.
STANDARD_SETTINGS = {
    "USER_AGENT": ("user_agent", str),
    "DOWNLOAD_DELAY": ("delay", float),
    "DOWNLOAD_TIMEOUT": ("timeout", float),
    "RETRY_TIMES": ("retries", int),
}
_configs: "weakref.WeakKeyDictionary[Crawler, Config]" = weakref.WeakKeyDictionary()


class NotSentError(FetchError):
    """A middleware stopped the request, so it says nothing about the host and is not retried."""


class Component:
    """The base of docspider's middlewares, pipelines and extensions, which Scrapy builds from its crawler."""

    def __init__(self, crawler: "Crawler") -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: "Crawler") -> Self:
        return cls(crawler)


def config_of(crawler: "Crawler") -> Config:
    """The configuration that the spider was started with, else the one that a command would find."""
    if crawler not in _configs:
        given = getattr(crawler.spider, "config", None)
        _configs[crawler] = given if isinstance(given, Config) else load_config(trust_cwd=True)
    return _configs[crawler]


def source_of(request: "Request", crawler: "Crawler") -> Source:
    """The request's source, which is then kept in its meta so that redirects and retries have the same one."""
    if not isinstance(source := request.meta.get(SOURCE), Source):
        config, name = config_of(crawler), source
        if name is None:
            source = Source(name="", url=urls.origin(request.url)).with_keys(**config.defaults)
        elif not (source := next((table for table in config.sources if table.name == name), None)):
            raise ConfigError(f"meta[{SOURCE!r}] is {name!r}, but seeds.toml has no [[source]] of that name.")
        source = request.meta[SOURCE] = with_standard_settings(signed_in(source, config), crawler.settings)
    return source


def with_standard_settings(source: Source, settings: "BaseSettings") -> Source:
    """The source, with Scrapy's settings in place of the built-in values that it leaves unstated."""
    keys: dict[str, Any] = {
        key: read(settings[name]) for name, (key, read) in STANDARD_SETTINGS.items() if settings[name] is not None
    }
    return dataclasses.replace(source, **{key: value for key, value in keys.items() if not source.states(key)})
