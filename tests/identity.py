"""A manual behind a single sign-on, whose identity provider is on a second origin."""

import itertools
from urllib.parse import parse_qs, quote, urlsplit

from loopback import Reply, page, redirect

PATHS = ["/manual/", *(f"/manual/p{number}.html" for number in range(4))]
FORM = """<!doctype html><title>Acme ID</title><form method=post><input name=user><input name=password type=password>
<button>Continue</button></form>"""
CODE = "<!doctype html><title>One more step</title><p>Type the code from your phone.<form method=post><input name=code>"
# It stands in for a user, who takes longer than a manual has to stay on the screen.
TYPING = """<script>setTimeout(() => {
  for (const field of document.querySelectorAll("input")) field.value = "hunter2";
  document.forms[0].submit();
}, %d)</script>"""


class SingleSignOn:
    """`valid` holds the cookies that open the manual, and `wall` is what others get."""

    def __init__(self, site, provider):
        self.site, self.provider, self.url = site, provider, site.url(PATHS[0])
        self.pages = {path: page(f"Topic {n}", f"<p>It explains word{n}x.</p>", PATHS) for n, path in enumerate(PATHS)}
        self.valid, self.rotates, self.serves, self.typing = set(), False, float("inf"), TYPING % 0
        self.wall = lambda seen: redirect(provider.url(f"/enter?back={quote(seen.path)}"), 302)
        self._numbers = itertools.count()
        site["/robots.txt"], site["/callback"], site.fallback = "", self._callback, self._page
        site["/manual/verify"], provider["/enter"] = self._second_step, self._form

    def issue(self):
        self.valid.add(value := f"s3cret{next(self._numbers)}")
        return value

    def _cookie(self):
        return {"Set-Cookie": f"sid={self.issue()}; Path=/; HttpOnly"}

    def _page(self, seen):
        sent = dict(pair.partition("=")[::2] for pair in seen.headers.get("Cookie", "").split("; "))
        self.serves -= seen.path in self.pages
        if sent.get("sid") not in self.valid or self.serves < 0:
            return self.wall(seen)
        if seen.path not in self.pages:
            return Reply("Not found", status=404)
        return Reply(self.pages[seen.path], headers=self._cookie() if self.rotates else {})

    def _form(self, seen):
        if b"password=hunter2" not in seen.body:
            return FORM + self.typing
        location = self.site.url(f"/callback?{urlsplit(seen.path).query}")
        return Reply(status=303, headers={"Location": location, "Set-Cookie": "provider=m4ster; Path=/"})

    def _callback(self, seen):
        location = f"/manual/verify?{urlsplit(seen.path).query}"
        return Reply(status=302, headers={"Location": location, "Set-Cookie": "signed_in=yes; Path=/"})

    def _second_step(self, seen):
        if b"code=hunter2" not in seen.body:
            return CODE + "</form>" + TYPING % 1500
        return Reply(status=303, headers={"Location": parse_qs(urlsplit(seen.path).query)["back"][0]} | self._cookie())
