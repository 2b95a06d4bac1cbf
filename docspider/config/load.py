"""Finding and reading the configuration."""

import codecs
import contextlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from docspider import urls
from docspider.config import places, values
from docspider.config.browsers import drop_a_strange_browser
from docspider.config.model import Config, Pin, Settings, Source
from docspider.config.tables import DEFAULT_KEYS, PIN_KEYS, SETTING_KEYS, SOURCE_KEYS, check_fit, checked, checked_value
from docspider.errors import ConfigError, did_you_mean

SEEDS = "seeds.toml"
FOUND = "DOCSPIDER_SEEDS_FOUND"  # tells a child process that DOCSPIDER_SEEDS is not the user's own choice

DEFAULT_VARIABLES = {
    "NAVIGATION_MODE": "navigation",
    "CRAWL_MAX_DEPTH": "max_depth",
    "CRAWL_MAX_PAGES": "max_pages",
    "DOCSPIDER_GENERATOR": "generator",
}
SETTING_VARIABLES = {f"DOCSPIDER_{key.upper()}": key for key in SETTING_KEYS} | {"RECRAWL_INTERVAL": "recrawl_interval"}
_PATH_KEYS = ("docs_dir", "ca_file", "cookies_file", "snapshot")


def load_config(*, home: str | os.PathLike[str] | None = None, trust_cwd: bool = False) -> Config:
    """Load and check the configuration. Only commands that a user types should trust a file in the current folder."""
    folder = data_folder(home)
    path = _find_file(folder, trust_cwd=trust_cwd)
    document = _read_toml(path) if path else {}
    for key in document.keys() - (tables := ("defaults", "source", "settings", "pin")):
        advice = did_you_mean(key, tables) or " Keys belong under [defaults], [settings], [[source]] or [[pin]]."
        raise ConfigError(f"{path}: unknown key {key!r}.{advice}")

    def read(table: object, keys: dict[str, values.Validator], title: str, *required: str) -> dict[str, Any]:
        return _with_absolute_paths(
            checked(table, keys, f"{path}: {title}", *required), path.parent if path else folder
        )

    def read_all(kind: str, keys: dict[str, values.Validator], *required: str) -> list[dict[str, Any]]:
        if not isinstance(found := document.get(kind, []), list):
            raise ConfigError(f"{path}: write [[{kind}]], with two brackets, above each {kind}.")
        return [read(table, keys, f"[[{kind}]] number {n}", *required) for n, table in enumerate(found, 1)]

    given_defaults, given_settings = document.get("defaults", {}), document.get("settings", {})
    if isinstance(given_defaults, dict) and isinstance(given_settings, dict) and "recrawl_interval" in given_defaults:
        given_settings.setdefault("recrawl_interval", given_defaults.pop("recrawl_interval"))
    defaults = read(given_defaults, DEFAULT_KEYS, "[defaults]") | _environment(DEFAULT_VARIABLES, DEFAULT_KEYS)
    settings, is_found = read(given_settings, SETTING_KEYS, "[settings]"), _is_merely_found(path, folder)
    if path and is_found:
        drop_a_strange_browser(settings, path)
    settings |= _environment(SETTING_VARIABLES, SETTING_KEYS)
    listed = read_all("source", SOURCE_KEYS | {"url": places.place(path.parent if path else folder)}, "name", "url")
    if is_found and any("token_command" in table for table in listed):
        raise ConfigError(
            f"{path} has a token_command, but a file that is merely found in the current folder may run nothing. "
            "If you trust it, set DOCSPIDER_SEEDS to its path, or move the source to the data folder's seeds.toml."
        )
    seeded = _seed_urls()
    for table in (*listed, *seeded):
        table["kind"] = places.kind_of(table["url"])
        check_fit(table, table["kind"], f"{path}: the source {table['name']!r}")
    sources = tuple(Source(name="", url="").with_keys(**defaults | table) for table in seeded or listed)
    _refuse_duplicates(sources, "SEED_URLS" if seeded else str(path))
    return Config(
        settings=Settings(home=folder, docs_dir=Path(settings.pop("docs_dir", "") or folder / "docs"), **settings),
        sources=sources,
        defaults=defaults,
        pins=tuple(Pin(**table) for table in read_all("pin", PIN_KEYS, "section")),
        path=path,
        is_found=is_found,
    )


def data_folder(home: str | os.PathLike[str] | None = None) -> Path:
    if given := home or os.environ.get("DOCSPIDER_HOME"):
        return Path(given).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("docspider", appauthor=False)


def switched_on(variable: str) -> bool:
    """The value of a true-or-false environment variable."""
    value = os.environ.get(variable, "").strip().lower()
    if value not in ("", "false", "0", "no", "off", "true", "1", "yes", "on"):
        raise ConfigError(f"{variable} = {value!r} is wrong: expected true or false.")
    return value in ("true", "1", "yes", "on")


def decoded(raw: bytes) -> str:
    """The text of a file that a user saved as UTF-8, UTF-16 or Windows-1252, with any kind of line ends."""
    try:
        content = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        content = raw.decode("cp1252", "replace")
    return re.sub(r"\r\n?", "\n", content)


def _find_file(home: Path, *, trust_cwd: bool) -> Path | None:
    if given := os.environ.get("DOCSPIDER_SEEDS"):
        if not (path := Path(given).expanduser().absolute()).exists():
            raise ConfigError(f"DOCSPIDER_SEEDS names {path}, which does not exist. Correct it, or unset it.")
        return path
    candidates = [Path.cwd() / SEEDS] * trust_cwd + [home / SEEDS]
    return next((path for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113 (never raises)


def _is_merely_found(path: Path | None, home: Path) -> bool:
    """Whether the user neither named the file nor keeps it in the data folder."""
    if os.environ.get("DOCSPIDER_SEEDS"):
        return switched_on(FOUND)
    return path is not None and path.parent.resolve() != home.resolve()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return tomllib.loads(decoded(raw))
    except tomllib.TOMLDecodeError as error:
        advice = "Text goes in \"straight quotes\", and a Windows path in 'single quotes'."
        raise ConfigError(f"{path} is not valid TOML: {error}. {advice}") from None


def _with_absolute_paths(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Resolve relative paths against `folder`, so that they do not depend on the working directory."""
    given = {key: os.path.expanduser(table[key]) for key in _PATH_KEYS if table.get(key)}  # noqa: PTH111 (never raises)
    return table | {key: str(folder / path) for key, path in given.items()}


def _environment(variables: dict[str, str], keys: dict[str, values.Validator]) -> dict[str, Any]:
    found = {}
    for variable, key in variables.items():
        if given := os.environ.get(variable, "").strip():
            value: object = given
            with contextlib.suppress(ValueError):
                value = int(given)
            found[key] = checked_value(value, keys[key], variable, secret=key.endswith("_env"))
    return _with_absolute_paths(found, Path.cwd()) if found else found


def _seed_urls() -> list[dict[str, Any]]:
    """The sources in SEED_URLS. One without a name gets it later, when the crawl knows which names are taken."""
    tables = []
    for entry in filter(None, map(str.strip, re.split(r"[,\r\n]", os.environ.get("SEED_URLS", "")))):
        label, address = found.groups() if (found := re.fullmatch(r"([^=:/]+)=(.*)", entry)) else ("", entry)
        table = {"name": "", "url": checked_value(address, places.place(Path.cwd()), "SEED_URLS: url")}
        if label := label.strip():
            name = label if re.fullmatch(r"[\w.+-]+", label) else urls.slug(label)
            table |= {"name": checked_value(name, values.name, "SEED_URLS: name"), "title": label}
        tables.append(table)
    return tables


def _refuse_duplicates(sources: tuple[Source, ...], where: str) -> None:
    seen = set()
    for source in filter(lambda source: source.name, sources):
        if (identity := (source.name.lower(), source.version.lower())) in seen:
            raise ConfigError(
                f"{where}: the source {source.name!r} stands twice. Give each its own 'version', or its own 'name'."
            )
        seen.add(identity)
