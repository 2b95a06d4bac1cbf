"""`schedule`."""

import contextlib
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config.variables import plain_variables, secret_variables
from docspider.errors import ConfigError, DocspiderError, StoreError
from docspider.scheduling.folder import Schedule, ScheduleFolder
from docspider.scheduling.timers import TIMERS, usual_timer


@click.command("schedule")
@click.argument("action", default="show", type=click.Choice(["install", "show", "remove"]))
@click.option("--at", default="12:30", show_default=True, metavar="HH:MM", help="The local time of a crawl.")
@click.option(
    "--every",
    type=click.Choice(["1h", "2h", "3h", "4h", "6h", "8h", "12h", "24h"]),
    default="24h",
    show_default=True,
    help="The time between crawls.",
)
@click.option("--timer", type=click.Choice(list(TIMERS)), help="In place of this system's usual one.")
@json_option
def schedule_command(action: str, at: str, every: str, timer: str | None, as_json: bool) -> None:
    """Install, show or remove your own timer, which runs `docspider crawl` with the present folders and settings.

    Secrets are never copied. It names those that the crawl needs, and the private file to put them in.
    """
    context, folder = click.get_current_context(), ScheduleFolder.of_this_user()
    for option in ("at", "every") if action != "install" else ():
        if context.get_parameter_source(option) is click.core.ParameterSource.COMMANDLINE:
            context.fail(f"--{option} goes with `docspider schedule install`.")
    try:
        if action == "install":
            _install(folder, at, int(every.removesuffix("h")), timer)
        removed = _remove(folder, timer) if action == "remove" else ""
        state = _state(folder)
    except OSError as error:
        raise StoreError(f"Cannot use {error.filename}: {error.strerror}. Check its permissions.") from None
    if as_json:
        say_json(state)
    elif action == "remove":
        say(f"Removed docspider from {removed}." if removed else "No timer was installed.")
        if folder.secrets_file.exists():
            say(f"Your secrets stay in {folder.secrets_file}.")
    else:
        _tell(state)


def _install(folder: ScheduleFolder, at: str, step: int, timer: str | None) -> None:
    if not (time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at)):
        raise ConfigError(f"--at {at!r} is no time of day. Write one from 00:00 to 23:59.")
    command = [sys.executable, "-P", "-m", "docspider.scheduling", str(folder.path)]
    if unfit := [word for word in command if re.search("[\0-\x1f\ud800-\udfff]", word)]:
        raise ConfigError(f"No timer takes the path {unfit[0]!r}. Use one without control characters.")
    config, former = current_config(), folder.schedule()
    variables = plain_variables(config)
    if os.environ.get("DOCSPIDER_SEEDS") and not config.is_found:
        variables["DOCSPIDER_SEEDS"] = str(config.path)
    if sys.platform != "win32":  # other systems give a timer a short PATH, which may lack git or the browser
        variables["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    schedule = Schedule(
        timer=timer or usual_timer(),
        hours=sorted((int(time[1]) + later) % 24 for later in range(0, 24, step)),
        minute=int(time[2]),
        python=sys.executable,
        # A seeds.toml that was found in the current folder is found there again, and so is trusted no more than now.
        folder=str(config.path.parent if config.path else folder.path),
        variables=variables,
    )
    folder.save(schedule, secret_variables(config))
    try:
        TIMERS[schedule.timer].install(command, schedule)
    except (DocspiderError, OSError):
        if former:
            folder.save(former, {})
        else:
            folder.clear()
        if not former or former.timer != schedule.timer:
            with contextlib.suppress(DocspiderError, OSError):
                TIMERS[schedule.timer].remove()
        raise
    if former and former.timer != schedule.timer:
        TIMERS[former.timer].remove()
    if former and (home := former.variables["DOCSPIDER_HOME"]) != variables["DOCSPIDER_HOME"]:
        say(f"A user has one timer, so {home} is no longer crawled.", err=True)
    if not config.sources and not config.settings.database.exists():
        say("There is nothing to crawl yet. Run `docspider crawl URL` to add a site.", err=True)


def _remove(folder: ScheduleFolder, name: str | None) -> str:
    """Returns where the timer was, if there was one."""
    if schedule := folder.schedule():
        timer = TIMERS[schedule.timer]
    else:  # a timer outlives the deletion of its folder
        try:
            if not (timer := TIMERS[name or usual_timer()]).is_installed():
                return ""
        except DocspiderError:
            return ""
    timer.remove()
    folder.clear()
    return timer.place


def _state(folder: ScheduleFolder) -> dict[str, Any]:
    if not (schedule := folder.schedule()):
        return {"installed": False}
    timer = TIMERS[schedule.timer]
    return {
        "installed": timer.is_installed() and Path(schedule.python).exists(),
        "timer": schedule.timer,
        "place": timer.place,
        "times": [f"{hour:02}:{schedule.minute:02}" for hour in schedule.hours],
        "python": schedule.python,
        "home": schedule.variables["DOCSPIDER_HOME"],
        "folder": schedule.folder,
        "secrets_file": str(folder.secrets_file),
        "missing_secrets": folder.missing_secrets(),
        "log": str(folder.log),
        "last_run": folder.last_run(),
    }


def _tell(state: dict[str, Any]) -> None:
    if "timer" not in state:
        say("No timer is installed. Run `docspider schedule install`.")
        return
    if not state["installed"]:
        say(f"The timer does not run: it is gone from {state['place']}, or {state['python']} is gone.")
        say("Run `docspider schedule install` again.")
        return
    say(f"Crawls into {state['home']} every day at {', '.join(state['times'])}, by {state['place']}.")
    last = state["last_run"]
    outcome = f"The last run ended at {last['ended_at']} with exit code {last['exit_code']}" if last else "No run yet"
    say(f"{outcome}. The output goes to {state['log']}.")
    say(f"A timer does not see your terminal's variables. Secrets go in {state['secrets_file']}, as NAME=value.")
    if state["missing_secrets"]:
        say(f"Still to fill in there: {', '.join(state['missing_secrets'])}.")
