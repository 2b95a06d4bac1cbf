"""Responses that are not HTML, which a reader converts."""

from docspider import markup, urls
from docspider.errors import ConversionError, LimitError, UnreadableError
from docspider.navigation import addresses
from docspider.navigation.model import Reading
from docspider.navigation.scope import DOCUMENT, NO_CONTENT, NOT_A_PAGE, Scope
from docspider.readers import MARKDOWN, Reader
from docspider.readers.file import File, IncompleteError, NoPageError
from docspider.records import Fetched


def read_file(fetched: Fetched, reader: Reader | None, scope: Scope, *, section_words: int, offline: bool) -> Reading:
    if reader is None or (not reader.is_download and scope.start and scope.rejects(fetched.url) == NOT_A_PAGE):
        return Reading(kind="skipped", reason=NOT_A_PAGE)
    file = File(fetched, section_words=section_words, in_scope=lambda url: is_within(scope, url), offline=offline)
    if not reader.signature and not file.text.strip():
        return Reading(kind="skipped", reason=NO_CONTENT)
    try:
        document = reader.load()(file)
        file.stop_if_incomplete()
    except NoPageError as reason:
        return Reading(kind="skipped", reason=str(reason))
    except RecursionError:
        raise LimitError("its parts are nested too deeply; exclude it") from None
    except (IncompleteError, ConversionError) as error:  # the files that it lacks may be the cause of either
        if isinstance(error, UnreadableError) and not fetched.path:  # a site's scanned leaflet fails no crawl
            return Reading(kind="skipped", reason=str(error))
        if not file.wanted:
            raise
        certain = tuple(place for place, is_guess in file.wanted.items() if not is_guess)
        return Reading(kind="needs_attachments", wanted=certain or tuple(file.wanted), optional=not certain)
    if not document.markdown.strip() and reader is not MARKDOWN:
        return Reading(kind="skipped", reason=NO_CONTENT)
    return Reading(
        kind="page",
        reason=DOCUMENT if reader.signature else "",
        document=document,
        links=links_in(document.markdown, fetched.url) if reader is MARKDOWN else (),
        shell=bool(fetched.attachments),
        from_markdown=reader is MARKDOWN,
    )


def is_within(scope: Scope, url: str) -> bool:
    """Whether an address lies below one of a scope's prefixes, be it a page or not."""
    return addresses.flat(url).startswith(tuple(map(addresses.flat, scope.prefixes)))


def links_in(markdown: str, url: str) -> tuple[str, ...]:
    """The other pages that Markdown links to, in order. Examples in code are no links."""
    targets = (urls.resolve(url, target) for target in markup.link_targets(markdown))
    return tuple(dict.fromkeys(target for target in targets if target and target != url))
