import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from loopback import page
from stored import store

from docspider import Finding, Knowledge, baseline_check, doc_check, run_checks
from docspider.cli import cli

URL = "https://docs.example/keys"
PAGE = "# Keys\n\n## Rotate\n\nRotate `api_key` every **{}** days, as [the policy](/{}/policy) says.\n"


def check(*arguments):
    return CliRunner().invoke(cli, ["check", *arguments])


def pin(**keys):
    Path("seeds.toml").write_text("[[pin]]\n" + "".join(f'{k} = "{v}"\n' for k, v in keys.items()), encoding="utf-8")


def test_baseline_checks_run_without_documentation_and_no_failure_stops_the_rest():
    @doc_check("Rotate")
    def needs_docs(text):
        yield "unreached"

    @baseline_check
    def broken():
        raise KeyError("port")

    @baseline_check
    def finds():
        return ["one", Finding("two", "warning")]

    findings = run_checks([needs_docs, broken, finds], Knowledge(offline=True))
    assert [(found.check, found.severity, found.message[:18]) for found in findings] == [
        ("needs_docs", "error", "Nothing is indexed"),
        ("broken", "error", "The check raised K"),
        ("finds", "error", "one"),
        ("finds", "warning", "two"),
    ]


def test_a_pin_notices_what_the_site_says_now(site):
    store({site.url("/keys.html"): PAGE.format(30, "v1")}, delay=0, markdown=False)
    pin(section="Keys > Rotate", contains="Rotate api_key every 30 days")
    assert check("--offline").exit_code == 0
    site["/keys.html"] = page("Keys", "<h2 id='r'>Rotate</h2><p>Read on. Rotate api_key every 7 days.</p>")
    result = check()
    assert result.exit_code == 1
    assert "- Rotate api_key every 30 days\n+ Rotate api_key every 7 days." in result.stdout


def test_a_snapshot_is_accepted_once_and_then_guards_the_text_but_not_its_links():
    store({URL: PAGE.format(30, "v1")})
    pin(section=f"{URL}#rotate", snapshot="pins/rotate.md")
    assert "--accept" in check("--offline").stdout
    assert check("--offline", "--accept").exit_code == 0
    snapshot = Path("pins/rotate.md")
    snapshot.write_bytes(b"\xef\xbb\xbf" + snapshot.read_bytes().replace(b"\n", b"\r\n"))
    store({URL: PAGE.format(30, "v2")})
    assert check("--offline").exit_code == 0
    store({URL: PAGE.format(7, "v2")})
    result = check("--offline", "--json")
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["url"]) == (1, f"{URL}#rotate")
    assert "\n+Rotate `api_key` every **7** days" in finding["diff"]


def test_a_section_that_is_gone_is_an_error_and_an_old_copy_a_warning():
    store({URL: PAGE.format(30, "v1")}, age=10**6)
    pin(section="Rotate", contains="30 days")
    result = check("--offline")
    assert (result.exit_code, "warning: Rotate: Checked against a copy that is 11 days" in result.stdout) == (0, True)
    pin(section=f"{URL}#revoke")
    assert check("--offline").exit_code == 1


@pytest.mark.parametrize(("code", "advice"), [("x = 1", "declares no checks"), ("def (", "SyntaxError")])
def test_having_nothing_to_check_is_no_success(code, advice):
    Path("checks.py").write_text(code, encoding="utf-8")
    result = check("checks.py")
    assert (result.exit_code, advice in result.stderr, check().exit_code) == (2, True, 2)
