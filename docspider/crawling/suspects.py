"""Answers that can be believed only once the rest of the site has been seen."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

from docspider.crawling import notices
from docspider.crawling.decision import AddressState, Answer
from docspider.crawling.frontier import Entry, Frontier, Tier
from docspider.crawling.notices import Change, Text
from docspider.store.content import Content
from docspider.store.rows import PageRow
from docspider.store.visits import Visit
from docspider.terminal import count

NOTICE = "it shows only a notice"


@dataclass(eq=False)
class Suspect:
    """An answer that `decision.decide` made wait."""

    entry: Entry
    address: AddressState
    answer: Answer
    change: Change | None = None  # if the answer has any text
    cut_off: set[str] | None = None  # the keys of the stored pages that lay behind it alone, once that is known
    doubt: str = ""  # why it is not believed


class Suspects:
    """Holds a walk's suspect answers, and finds the notices and the dead ends among them."""

    def __init__(
        self,
        frontier: Frontier,
        stored: Mapping[str, PageRow],
        homes: Set[str],
        targets: Callable[[Visit], Mapping[str, str]],
        markdown_of: Callable[[int], str],
    ) -> None:
        """`stored` and `homes` go by keys, and `targets` gives the addresses that a visit leads to, by key."""
        self._frontier, self._stored, self._homes, self._targets = frontier, stored, homes, targets
        self._markdown_of = markdown_of
        self._redirected: set[str] = set()  # the stored pages that were compared with what they redirect to
        self._waiting: list[Suspect] = []
        self._changes: list[Change] = []  # also of those that are settled, as evidence for later ones

    def add(self, entry: Entry, address: AddressState, answer: Answer) -> None:
        self._waiting.append(suspect := Suspect(entry, address, answer))
        if content := answer.content:
            suspect.change = self._compare(Text.of(address.url, content.title, answer.markdown), content, address.page)

    def _compare(self, new: Text, content: Content, page: PageRow | None) -> Change:
        old = Text.of(page.url, page.title, self._markdown_of(page.id)) if page else None
        self._changes.append(change := Change(new, old, is_retitled=not page or page.title != content.title))
        return change

    def _compare_redirected_pages(self) -> None:
        """The text at a new address takes the place of the stored pages that redirect there."""
        entries = self._frontier.entries
        if not (new := {it.entry.key: it for it in self._waiting if not it.address.page}):
            return
        for key in sorted((self._stored.keys() & entries.keys()) - self._redirected):
            suspect = new.get(self._frontier.end_of(entries[key]).key)
            if suspect and suspect.change and suspect.answer.content:
                self._redirected.add(key)
                self._compare(suspect.change.new, suspect.answer.content, self._stored[key])

    def judge(self, *, at_end: bool, follows_links: bool) -> list[Suspect] | None:
        """The suspects to settle next, which is none if the walk must first visit more. None if nothing is left to do.

        The doubted go first, because their earlier links may lead to more pages that show the same notice. The others
        are believed only `at_end`, when no further addresses will come.
        """
        if not self._waiting:
            return None
        self._compare_redirected_pages()
        replaced = set(in_order := notices.replacements(self._changes))
        shown = notices.notices(in_order)
        for suspect in self._waiting:
            if suspect.change in shown and suspect.answer.content:
                suspect.doubt = f"{NOTICE}, {suspect.answer.content.title[:80]!r}"
            elif living := [key for key in suspect.cut_off or () if not self._is_gone(key)]:
                suspect.doubt = f"it no longer leads anywhere, and {count(len(living), 'stored page')} lay behind it"
        if not (ready := [suspect for suspect in self._waiting if suspect.doubt]):
            if not at_end:
                return None
            unchecked = [it for it in self._waiting if it.cut_off is None and (not it.change or it.change in replaced)]
            if follows_links and [it for it in unchecked if self._visit_cut_off_pages(it)]:
                return []
            ready = self._waiting
        self._waiting = [suspect for suspect in self._waiting if not suspect.doubt] if ready[0].doubt else []
        return ready

    def _visit_cut_off_pages(self, suspect: Suspect) -> bool:
        """If an answer is a dead end, have the site asked whether the pages that lay behind it still exist."""
        entries, visit, known = self._frontier.entries, suspect.answer.visit, suspect.address.known
        linked = self._targets(known) if known else {}
        behind = {key for key in linked if key in self._stored and key not in entries}
        if behind and not visit.temporary:
            homes = (entries[key].visit for key in self._homes if key in entries)
            in_site_menu = set(self._homes).union(*(self._targets(home) for home in homes if home))
            onward = (entries[key].visit for key in self._targets(visit).keys() - in_site_menu if key in entries)
            behind = set() if any(it and it.outcome in ("page", "hub") for it in onward) else behind
        for key in behind:
            self._frontier.offer(linked[key], suspect.entry.depth, Tier.LINK)
        suspect.cut_off = behind & entries.keys()
        return bool(suspect.cut_off)

    def _is_gone(self, key: str) -> bool:
        visit = self._frontier.entries[key].visit
        return bool(visit and (visit.outcome == "dead" or (visit.outcome == "redirect" and not visit.temporary)))
