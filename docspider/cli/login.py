"""`login` and `logout`."""

import contextlib
import functools
from typing import Any

import click

from docspider import urls
from docspider.cli import options
from docspider.cli.output import current_config, say
from docspider.config import Source
from docspider.errors import ConfigError
from docspider.middlewares.credentials import command_for
from docspider.middlewares.proxy_and_tls import check_access
from docspider.signin import sessions
from docspider.sources.plan import Planner


@click.command("login")
@click.argument("target", metavar="NAME|URL")
@options.flags("name", "allow_http")
@click.option("--until-closed", is_flag=True, help="Wait until you close the window, whatever it shows.")
@click.option("--no-keyring", is_flag=True, help="Do not encrypt the session, for timers that cannot open the keyring.")
def login_command(target: str, until_closed: bool, no_keyring: bool, **given: Any) -> None:
    """Sign in to a source's site in a browser window, and keep the session for its crawls.

    The window closes when the manual shows. Only the site's own cookies are kept, and no password.
    """
    from docspider.handlers.window import sign_in

    config, jobs = options.planned(given, lambda planner, flags: planner.crawl([target], flags), stores=False)
    by_site = {urls.origin(job.source.url): job for job in jobs if urls.is_web(job.source.url)}
    if len(by_site) != 1:
        why = f"is on several sites. Name a version, as in {target}@VERSION" if by_site else "has no site to sign in to"
        raise ConfigError(f"{target} {why}.")
    [job] = by_site.values()
    _check(source := job.source)
    cookies = sign_in(source, config.settings, functools.partial(say, err=True), until_closed=until_closed)
    path = sessions.path_of(config.settings.home, source)
    in_keyring = sessions.save(path, cookies, use_keyring=not no_keyring)
    where = "encrypted, with its key in the system's keyring" if in_keyring else f"in {path}, which only you can read"
    say(f"The session of {source.name} is kept {where}.")
    say(f"Next: {command_for('crawl', source, by_address=target.lower() != source.name.lower() and job.remembered)}")


def _check(source: Source) -> None:
    if source.cookies_file:
        raise ConfigError(f"{source.name} takes its cookies from {source.cookies_file}. Remove cookies_file first.")
    check_access(source.without_credentials())


@click.command("logout")
@click.argument("target", metavar="NAME|URL")
def logout_command(target: str) -> None:
    """Forget the session that `login` kept. The stored pages stay, and the site is not told."""
    config, name = current_config(), target
    if not (had_one := sessions.forget(config.settings.home, name)):  # a source that was never crawled is not known
        with contextlib.closing(Planner(config)) as planner:
            name = planner.crawl([target], {})[0].source.name
        had_one = sessions.forget(config.settings.home, name)
    say(f"Forgot the session of {name}." if had_one else f"{name} has no session.")
