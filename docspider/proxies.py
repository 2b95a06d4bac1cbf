"""The proxy that the environment or the system's settings name."""

import contextlib
import functools
import os
import re
import subprocess
import sys
import urllib.request
from urllib.parse import urlsplit

from docspider import urls

_INTERNET_SETTINGS = r"Microsoft\Windows\CurrentVersion\Internet Settings"


def system_proxy(url: str) -> str:
    """The proxy for an address; empty for a direct connection.

    Python's own `getproxies` ignores the system's settings once any `*_PROXY` variable is set, even NO_PROXY.
    """
    parts, variables = urlsplit(url), urllib.request.getproxies_environment()
    if urls.is_loopback(parts.hostname or "") or urllib.request.proxy_bypass_environment(parts.netloc):  # type: ignore[attr-defined]
        return ""
    if variables.keys() & {"http", "https", "all"}:
        return with_scheme(variables.get(parts.scheme) or variables.get("all", ""))
    return with_scheme(_from_settings(parts.scheme, parts.netloc))


def with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


@functools.lru_cache(maxsize=256)  # the list of exceptions may cost a name lookup
def _from_settings(scheme: str, host: str) -> str:
    """Python has these functions only on Windows and on macOS."""
    for store in ("registry", "macosx_sysconf"):
        if read := getattr(urllib.request, f"getproxies_{store}", None):
            proxy: str = read().get(scheme, "")
            return proxy if proxy and not getattr(urllib.request, f"proxy_bypass_{store}")(host) else ""
    return ""


def pac_advice(url: str) -> str:
    """What to set, if an address is asked directly while a PAC script may demand a proxy for it; else empty."""
    parts = urlsplit(url)
    if urls.is_loopback(parts.hostname or "") or system_proxy(url) or not (script := _pac_script()):
        return ""
    shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", script)
    return (
        f"the system chooses its proxy by the PAC script {shown}, which docspider does not run; "
        f"set {parts.scheme.upper()}_PROXY to http://HOST:PORT from that script's PROXY line"
    )


@functools.cache
def _pac_script() -> str:
    """The address of the proxy auto-configuration script that is in force; empty if there is none."""
    if sys.platform == "win32":
        import winreg

        for branch in (r"Software\Policies", "Software"):
            for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
                with contextlib.suppress(OSError), winreg.OpenKey(hive, rf"{branch}\{_INTERNET_SETTINGS}") as key:
                    if script := winreg.QueryValueEx(key, "AutoConfigURL")[0]:
                        return str(script)
        return ""
    elif sys.platform == "darwin":  # noqa: RET505 (mypy reads platforms from these branches)
        settings = dict(re.findall(r"(\w+) : (\S+)", _output("/usr/sbin/scutil", "--proxy")))
        return str(settings.get("ProxyAutoConfigURLString", "")) if settings.get("ProxyAutoConfigEnable") == "1" else ""
    else:
        settings = dict(
            re.findall(r"proxy (\S+) '(.*)'", _output("gsettings", "list-recursively", "org.gnome.system.proxy"))
        )
        gnome = settings.get("autoconfig-url", "") if settings.get("mode") == "auto" else ""
        return os.environ.get("auto_proxy") or gnome  # noqa: SIM112 (Chromium reads this spelling)


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, timeout=2, check=False).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired):
        return ""
