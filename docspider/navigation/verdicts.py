"""What a response with status 200 really is. Only a short page can be anything but a page."""

import re

from docspider import urls
from docspider.navigation import addresses
from docspider.navigation.model import Reading
from docspider.navigation.page import Element, Page, has, is_longer, pieces_of, select, text_of
from docspider.navigation.scope import Scope
from docspider.records import Fetched

_STUB = 300  # visible characters
_NOTICE = 1000

_REFRESH = re.compile(r"""\s*(?:10|\d)?(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_RELOCATION = re.compile(r"""\blocation(?:\.href)?\s*(?:=|\.(?:replace|assign)\()\s*["']([^"'\n]+)["']""")
_CONDITION = re.compile(r"\bif\b|\bfunction \w|addEventListener")
_SIGN_IN = re.compile(r"\b(log ?in|sign[ -]?in|log ?on|single sign-on|authenticat\w+ required|anmeld\w+)\b", re.I)
_CHALLENGE = re.compile(
    r"(confirm|verify|verifying|prove|making sure)( that)? you('| a)re (not )?(an? )?(real )?(person|human|bot|robot)"
    r"|are you a (human|robot)|checking (if the site connection|your browser)|^just a moment|^attention required"
    r"|enable javascript and cookies to continue|unusual traffic from your|complete the (security check|captcha)"
    r"|the requested url was rejected|request unsuccessful\. incapsula",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(
    r"\W*((error )?404\W*(error\W*)?)?((page|file|document) )?(not found|(could ?n[o']t|can ?n?[o']t) be found)\W*"
    r"|\W*(error )?404( error)?\W*|(404\W*)?this page (could not be found|does ?n[o']t exist)\W*",
    re.IGNORECASE,
)
_WAITING = re.compile(r"\W*(loading|please wait)\b.{0,30}$|.*\b(enable|requires?|needs?) javascript", re.IGNORECASE)
_MOUNTS = "div#root, div#app, div#__next, div#__nuxt, div#___gatsby, app-root"


def find_redirect(page: Page) -> str:
    """Where a stub sends its reader, by a refresh or a script."""
    if is_longer([page.body], _STUB):
        return ""
    for meta in page.root.iter("meta"):
        target = _REFRESH.match(meta.get("content", "")) if meta.get("http-equiv", "").lower() == "refresh" else None
        # In <noscript> it is the way out for browsers without scripts, unless a script goes the same way.
        if target and (next(meta.iterancestors("noscript"), None) is None or target[1] in page.script):
            return _elsewhere(page, target[1])
    target = _RELOCATION.search(page.script)
    if not target or _CONDITION.search(page.script, 0, target.start()) or len(page.script) > _NOTICE:
        return ""
    return "" if has(page.body, "form", "pre", "nav", "button") else _elsewhere(page, target[1])


def is_older_version(page: Page, scope: Scope) -> bool:
    """Whether a page names as canonical its namesake in another version's folder, and the scope holds both."""
    targets = page.resolve_all(link.get("href", "") for link in page.related("canonical"))
    if not (targets and scope.start) or scope.include or page.offline or scope.rejects(targets[0]):
        return False
    ours, theirs = (urls.page_key(url).split("/") for url in (page.url, targets[0]))
    own_folders = set(ours[:-1]) - set(theirs) - set(urls.page_key(scope.start).split("/"))
    return ours[-1] == theirs[-1] != "" and len(own_folders) == 1 and addresses.is_version(own_folders.pop())


def find_original(page: Page, scope: Scope) -> str:
    """The page that this one names as canonical, if it is much the same. Templates often name a wrong one."""
    targets = page.resolve_all(link.get("href", "") for link in page.related("canonical"))
    if not (targets and scope.start) or page.leads or page.offline or scope.rejects(target := targets[0]):
        return ""
    key = urls.page_key(target)
    is_above = "?" not in page.url and urls.page_key(page.url).startswith(key.rstrip("/") + "/")
    if key in urls.near_keys(page.url) or is_above or "#" in page.url:
        return ""
    original = Page(Fetched(target, page.attachments(target, optional=True)[0]))
    if original.title != page.title or _heading(original) != _heading(page):
        return ""
    ours, theirs = (set(map(str.strip, pieces_of(one.body))) for one in (page, original))
    added = sum(map(len, ours - theirs))
    return target if added < min(_STUB, 0.2 * sum(map(len, ours))) else ""


def _heading(page: Page) -> list[str]:
    return [text_of(heading) for heading in page.body.iter("h1", "h2")]


def judge(page: Page, content: list[Element], *, has_menu: bool, label: str = "") -> Reading | None:
    """A verdict on a login form, a bot check or a not-found page; None for anything else.

    `label` is what the page's own side menu calls it. A topic that is listed as "File not found" is about that error.
    """
    if is_longer(content, _NOTICE) or any(has(block, "pre") for block in content):
        return None
    text = " ".join(word for block in content for piece in pieces_of(block) for word in piece.split())
    heading = next((text_of(found) for block in content for found in block.iter("h1", "h2")), "")
    field = f"{'form ' if _SIGN_IN.search(label) else ''}input[type=password]:not([disabled])"
    password = any(select(block, field) for block in content)
    if _SIGN_IN.search(f"{page.title} {heading}"):
        password = password or (not has_menu and bool(page.select("form input[type=password], form input[type=email]")))
    if password and (not has_menu or _SIGN_IN.search(f"{page.title} {text}")):
        return Reading(kind="login", reason="login required")
    challenge = _CHALLENGE.search(page.title) or _CHALLENGE.search(text)
    if challenge and not has_menu and has(page.root, "script", "form", "iframe") and len(text) < 2 * _STUB:
        return Reading(kind="blocked", reason="blocked by a bot check")
    # A manual's page about that status code has it in its address.
    about_errors = re.search(r"[^/]/.*(404|not.?found)", page.url.partition("://")[2].partition("/")[2], re.IGNORECASE)
    names = (heading, re.split(r" [|—–·:-]+ ", page.title)[0])
    if (
        len(text) < 2 * _STUB
        and not (about_errors or _NOT_FOUND.fullmatch(label))
        and any(map(_NOT_FOUND.fullmatch, names))
    ):
        return Reading(kind="missing", reason="a not-found page")
    return None


def is_shell(page: Page, content: list[Element]) -> bool:
    """Whether scripts have yet to put the content there."""
    if is_longer(content, _STUB) or not has(page.root, "script") or any(has(block, "pre", "code") for block in content):
        return False
    text = " ".join(map(text_of, content)).strip()
    if not text or _WAITING.match(text) or "{{" in text:
        return True
    if any(not text_of(mount) for mount in page.select(_MOUNTS)):
        return True
    return len(text) < 40 and not any(has(block, "h1", "h2", "p", "pre", "li") for block in content)


def _elsewhere(page: Page, href: str) -> str:
    target = page.resolve(href.replace("\\/", "/"))
    return target if target != urls.split_anchor(page.url)[0] else ""
