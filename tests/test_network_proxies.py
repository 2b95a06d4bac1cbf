"""The system's proxy settings, with stand-ins for the registry of Windows."""

import os
import urllib.request

import pytest
from commands import ask

from docspider import proxies
from docspider.config import Source
from docspider.embeddings import files
from docspider.errors import FetchError
from docspider.middlewares.client import _with_pac_advice


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    yield
    proxies._from_settings.cache_clear()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["http://system.test:80", "http://system.test:80", "", ""]),
        ({"NO_PROXY": "wiki.test"}, ["http://system.test:80", "", "", ""]),
        ({"NO_PROXY": "*"}, ["", "", "", ""]),
        ({"HTTPS_PROXY": "own.test:1", "NO_PROXY": "wiki.test"}, ["http://own.test:1", "", "http://own.test:1", ""]),
    ],
)
def test_the_systems_proxy_holds_until_a_variable_names_another(monkeypatch, variables, expected):
    monkeypatch.setattr(urllib.request, "getproxies_registry", lambda: {"https": "system.test:80"}, raising=False)
    monkeypatch.setattr(urllib.request, "proxy_bypass_registry", lambda host: host == "intranet", raising=False)
    proxies._from_settings.cache_clear()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    hosts = ("docs.test", "wiki.test", "intranet", "localhost")
    assert [proxies.system_proxy(f"https://{host}") for host in hosts] == expected


def test_the_model_hub_is_asked_through_the_systems_proxy_too(site, monkeypatch):
    factories = []
    monkeypatch.setattr("huggingface_hub.set_client_factory", factories.append)
    monkeypatch.setattr(proxies, "system_proxy", lambda url: site.origin)
    monkeypatch.setenv("NO_PROXY", "wiki.test")
    files._use_system_proxy("http://hub.invalid/")
    with factories[0]() as client:
        client.get("http://hub.invalid/model")
    assert site.take_paths() == ["http://hub.invalid/model"]


def test_a_pac_script_is_named_where_it_may_be_the_cause(monkeypatch):
    def said(url="https://docs.test/", cause="timeout", **keys):
        return str(_with_pac_advice(FetchError("no answer", cause), url, Source(name="", url=url, **keys)))

    monkeypatch.setattr(proxies, "_pac_script", lambda: "http://me:secret@corp.test/proxy.pac?key=secret")
    assert "http://corp.test/proxy.pac, " in said() and "set HTTPS_PROXY" in said()
    assert "proxy.pac" in ask("doctor")
    assert {said(cause="tls"), said(proxy="own.test:1"), said("http://localhost/")} == {"no answer"}
    monkeypatch.setenv("HTTPS_PROXY", "own.test:1")
    assert said() == "no answer"
