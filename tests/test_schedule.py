"""`docspider schedule`, in a home folder of the test's own and with a stand-in for each scheduler's program."""

import json
import os
import plistlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from commands import ask, manual, stored, write_seeds

from docspider.errors import DocspiderError
from docspider.scheduling import timers
from docspider.scheduling.folder import ScheduleFolder

ODD = "Zoë O'Neil & 100% $HOME; (x)" + ("" if sys.platform == "win32" else ' "q" <%h>')
RUN_PROGRAM = timers._run
needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no cron, and no shell for its lines")


class Schedulers:
    """Answers in place of crontab, systemctl, launchctl and schtasks, and keeps what they were given."""

    def __init__(self):
        self.crontab, self.task, self.active, self.refusal = None, None, set(), ""

    def run(self, program, *arguments, stdin=b""):
        words = set(arguments)
        if self.refusal:
            raise DocspiderError(self.refusal)
        if program == "crontab" and "-l" in words:
            if self.crontab is None:
                raise DocspiderError("no crontab for ada")
            return self.crontab
        if program == "crontab":
            self.crontab = stdin
        elif words & {"restart", "bootstrap", "/Create"}:
            self.active.add(program)
        elif words & {"is-active", "print", "/Query"} and program not in self.active:
            raise DocspiderError("not found")
        elif words & {"disable", "bootout", "/Delete"}:
            self.active.discard(program)
        if "/XML" in words:
            self.task = ElementTree.parse(arguments[arguments.index("/XML") + 1])
        return b""


@pytest.fixture(autouse=True)
def schedulers(tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / ODD))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(timers, "_run", (stand_in := Schedulers()).run)
    return stand_in


def command():
    return [sys.executable, "-P", "-m", "docspider.scheduling", str(ScheduleFolder.of_this_user().path)]


def install(timer, *options, **expected):
    return ask("schedule", "install", "--timer", timer, *options, **expected)


@pytest.mark.parametrize("timer", ["systemd", "launchd", "windows", pytest.param("cron", marks=needs_sh)])
def test_a_timer_is_installed_once_shown_and_removed_without_a_trace(timer, schedulers, home):
    assert ask("schedule", "--json") == {"installed": False}
    install(timer)
    install(timer, "--at", "7:05", "--every", "8h")
    shown = ask("schedule", "show", "--json")
    assert (shown["installed"], shown["times"], shown["home"]) == (True, ["07:05", "15:05", "23:05"], str(home))
    assert "Removed" in ask("schedule", "remove")
    assert not schedulers.active and not schedulers.crontab
    assert [path for path in Path.home().rglob("*") if path.is_file()] == []
    assert "No timer" in ask("schedule", "remove")


@needs_sh
def test_cron_keeps_the_other_lines_and_its_shell_gets_the_paths_whole(schedulers):
    schedulers.crontab = others = b"MAILTO=ada\n\n# caf\xe9\n0 0 * * * backup\n"
    install("cron")
    install("cron", "--every", "12h")
    *times, line = os.fsdecode(schedulers.crontab.removeprefix(others)).split(" ", 5)
    assert times == ["30", "0,12", "*", "*", "*"] and line.count("%") == line.count(r"\%") > 0
    words = subprocess.check_output(["sh", "-c", r"printf '%s\n' " + line.replace(r"\%", "%")], encoding="utf-8")
    assert words.splitlines() == command()
    install("systemd")
    assert schedulers.crontab == others


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_reads_the_units_as_they_are_meant(tmp_path):
    install("systemd", "--every", "12h")
    units = [shutil.copy(unit, tmp_path) for unit in (Path.home() / ".config/systemd/user").iterdir()]
    env = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    said = subprocess.run(["systemd-analyze", "verify", *units], env=env, capture_output=True, text=True, check=True)
    assert "OnCalendar: *-*-* 00,12:30:00" in said.stdout
    [line] = {line for line in said.stdout.splitlines() if "docspider.scheduling" in line}
    # systemd prints the words quoted for a shell. It makes one $ of two only when it starts the command.
    words = subprocess.check_output(["sh", "-c", r"printf '%s\n' " + line.partition(": ")[2]], encoding="utf-8")
    assert words.replace("$$", "$").splitlines() == ["/bin/sh", "-c", 'exec "$@"', "sh", *command()]


def test_launchd_and_task_scheduler_get_the_paths_whole(schedulers):
    install("launchd")
    agent = plistlib.loads((Path.home() / "Library/LaunchAgents/docspider.crawl.plist").read_bytes())
    assert (agent["ProgramArguments"], agent["StartCalendarInterval"]) == (command(), [{"Hour": 12, "Minute": 30}])
    install("windows")
    program = sys.executable.replace("python.exe", "pythonw.exe")
    assert schedulers.task.findtext(".//{*}Command") == f'"{program}"'
    assert schedulers.task.findtext(".//{*}Arguments") == subprocess.list2cmdline(command()[1:])
    assert schedulers.task.findtext(".//{*}StartBoundary").endswith("T12:30:00")
    assert schedulers.active == {"schtasks"}


def test_the_timers_command_crawls_with_the_settings_of_the_installation_and_the_secrets_file(site, monkeypatch):
    write_seeds(f'[[source]]\nname = "demo"\nurl = "{manual(site, 1)}"\ndelay = 0\ncookies_env = "DEMO_COOKIE"\n')
    monkeypatch.setenv("DEMO_COOKIE", "session=typed")
    assert "Still to fill in there: DEMO_COOKIE" in install("windows")
    folder = ScheduleFolder.of_this_user()
    assert not any(b"typed" in file.read_bytes() for file in folder.path.iterdir())
    assert sys.platform == "win32" or folder.secrets_file.stat().st_mode & 0o077 == 0
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("DOCSPIDER_", "DEMO_"))}

    folder.secrets_file.write_text("s3cret\n", "utf-8")
    failed = subprocess.run(command(), env=bare, cwd=Path.home(), capture_output=True)
    assert (failed.returncode, b"Line 1 of" in failed.stderr, b"s3cret" in failed.stderr) == (1, True, False)

    folder.secrets_file.write_text("DEMO_COOKIE='session=a b'\r\n", "utf-16")
    done = subprocess.run(command(), env=bare, cwd=Path.home(), capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b""), folder.log.read_text("utf-8")
    assert len(stored()) == 2 and site.requests[-1].headers["Cookie"] == "session=a b"
    assert "with exit code 0" in ask("schedule")
    assert "Your secrets stay" in ask("schedule", "remove")


def test_a_refusal_keeps_the_former_schedule_and_a_lost_timer_is_reported(schedulers):
    schedulers.refusal = "crontab: permission denied"
    assert "permission denied" in install("windows", code=1)
    assert ask("schedule", "--json") == {"installed": False}
    schedulers.refusal = ""
    install("windows", "--at", "01:00")
    schedulers.refusal = "crontab: permission denied"
    install("cron", "--at", "02:00", code=1)
    schedulers.refusal = ""
    assert (schedulers.crontab, ask("schedule", "--json")["times"]) == (None, ["01:00"])
    schedulers.active.clear()
    assert "The timer does not run" in ask("schedule")


@needs_sh
def test_a_crontab_that_cannot_be_read_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(timers, "_run", RUN_PROGRAM)
    assert "has no crontab" in install("cron", code=1)
    program, written = tmp_path / "crontab", tmp_path / "written"
    program.write_text(f'#!/bin/sh\n[ "$1" = -l ] && echo "$REFUSAL" >&2 && exit 1\n/bin/cat > "{written}"\n')
    program.chmod(0o755)
    monkeypatch.setenv("REFUSAL", "tabs/ada: Permission denied")
    assert "Permission denied" in install("cron", code=1) and not written.exists()
    monkeypatch.setenv("REFUSAL", "no crontab for ada")
    install("cron")
    assert written.read_text("utf-8").startswith("30 12 * * * ")


def test_wrong_options_are_refused():
    assert "no time of day" in install("cron", "--at", "25:00", code=2)
    assert "goes with `docspider schedule install`" in ask("schedule", "--at", "03:00", code=2)


def test_mcp_config_names_the_secret_variables_and_copies_the_others(home, monkeypatch):
    write_seeds('[[source]]\nname = "demo"\nurl = "https://x.example/"\nheaders_env = { "X-Key" = "DEMO_KEY" }\n')
    for name in ("DEMO_KEY", "DOCSPIDER_KEY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "s3cret")
    monkeypatch.setenv("DOCSPIDER_DOCS_DIR", ODD)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/user/7/bus,guid=12")
    said = ask("mcp-config")
    assert "s3cret" not in said and "DEMO_KEY, to fetch from demo" in said
    table = ask("mcp-config", "codex").partition("For answers from")[0]
    server = tomllib.loads(table)["mcp_servers"]["docspider"]
    assert {"DEMO_KEY", "DOCSPIDER_KEY", "HTTPS_PROXY"} <= set(server["env_vars"])
    assert server["env"]["DOCSPIDER_DOCS_DIR"] == str(Path(ODD).absolute())
    assert server["env"]["DBUS_SESSION_BUS_ADDRESS"] == "unix:path=/run/user/7/bus"
    assert json.dumps(server, sort_keys=True) in json.dumps(ask("mcp-config", "--json"), sort_keys=True)
