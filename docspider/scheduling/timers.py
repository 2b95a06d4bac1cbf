"""Each system's own way to start a command at set times, without an administrator's rights."""

import abc
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from docspider.errors import DocspiderError
from docspider.scheduling.folder import Schedule, config_home

_DESCRIPTION = "Refresh the docspider index"


class Timer(abc.ABC):
    """Installs, finds and removes docspider's one entry in a scheduler. Failures raise DocspiderError."""

    @property
    @abc.abstractmethod
    def place(self) -> str:
        """Where a user finds the entry."""

    @abc.abstractmethod
    def install(self, command: list[str], schedule: Schedule) -> None:
        """Add the entry, or replace it."""

    @abc.abstractmethod
    def is_installed(self) -> bool: ...

    @abc.abstractmethod
    def remove(self) -> None:
        """Remove the entry, if there is one."""


class Systemd(Timer):
    """A service and a timer among the user's own systemd units."""

    _UNIT = "docspider-crawl.timer"

    @property
    def _file(self) -> Path:
        return config_home() / "systemd/user" / self._UNIT

    @property
    def place(self) -> str:
        return f"the systemd user unit {self._file}"

    def install(self, command: list[str], schedule: Schedule) -> None:
        # systemd refuses a program whose own path has a quote in it, so the shell starts it.
        words = " ".join(map(_systemd_word, ['exec "$@"', "sh", *command]))
        service = f"[Service]\nType=oneshot\nExecStart=/bin/sh -c {words}\nNice=10\nTimeoutStartSec=20h\n"
        times = f"{','.join(f'{hour:02}' for hour in schedule.hours)}:{schedule.minute:02}"
        timer = f"[Timer]\nOnCalendar=*-*-* {times}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n"
        self._file.parent.mkdir(parents=True, exist_ok=True)
        for file, text in ((self._file.with_suffix(".service"), service), (self._file, timer)):
            file.write_text(f"[Unit]\nDescription={_DESCRIPTION}\n\n{text}", "utf-8")
        for arguments in (["daemon-reload"], ["enable", self._UNIT], ["restart", self._UNIT]):
            _run("systemctl", "--user", *arguments)

    def is_installed(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", self._UNIT)

    def remove(self) -> None:
        if self._file.exists():
            _succeeds("systemctl", "--user", "disable", "--now", self._UNIT)
            self._file.with_suffix(".service").unlink(missing_ok=True)
            self._file.unlink()
            _succeeds("systemctl", "--user", "daemon-reload")


def _systemd_word(word: str) -> str:
    return '"' + re.sub("[%$]", r"\g<0>\g<0>", re.sub(r'["\\]', r"\\\g<0>", word)) + '"'


class Cron(Timer):
    """One marked line in the user's crontab, whose other lines stay as they are."""

    _MARK = b" # docspider schedule"
    place = "your crontab"

    def install(self, command: list[str], schedule: Schedule) -> None:
        if "\\" in (line := shlex.join(command)):
            raise DocspiderError(f"Cron programs disagree on the backslash in {line}. Use a path without one.")
        line = f"{schedule.minute} {','.join(map(str, schedule.hours))} * * * " + line.replace("%", r"\%")
        self._write([*self._other_lines(), os.fsencode(line) + self._MARK])

    def is_installed(self) -> bool:
        return any(line.endswith(self._MARK) for line in self._lines())

    def remove(self) -> None:
        if self.is_installed():
            self._write(self._other_lines())

    def _other_lines(self) -> list[bytes]:
        return [line for line in self._lines() if not line.endswith(self._MARK)]

    def _lines(self) -> list[bytes]:
        """Any failure but that of a missing crontab is raised, or writing would replace lines that were never read."""
        try:
            listed = _run("crontab", "-l")
        except DocspiderError as error:
            if re.search("no crontab for|can't open .*No such file", str(error)):
                return []
            raise
        return listed.removesuffix(b"\n").split(b"\n") if listed else []

    def _write(self, lines: list[bytes]) -> None:
        _run("crontab", "-", stdin=b"".join(line + b"\n" for line in lines))


class Launchd(Timer):
    """A launch agent on macOS."""

    _LABEL = "docspider.crawl"

    @property
    def _file(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self._LABEL}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{Path.home().stat().st_uid}"

    @property
    def place(self) -> str:
        return f"the launch agent {self._file}"

    def install(self, command: list[str], schedule: Schedule) -> None:
        times = [{"Hour": hour, "Minute": schedule.minute} for hour in schedule.hours]
        agent = {"Label": self._LABEL, "ProgramArguments": command, "StartCalendarInterval": times, "Nice": 10}
        self.remove()
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.write_bytes(plistlib.dumps(agent))
        self._file.chmod(0o644)  # launchd refuses a file that others may write
        _run("launchctl", "bootstrap", self._domain, str(self._file))

    def is_installed(self) -> bool:
        return _succeeds("launchctl", "print", f"{self._domain}/{self._LABEL}")

    def remove(self) -> None:
        if self.is_installed():
            _run("launchctl", "bootout", f"{self._domain}/{self._LABEL}")
        self._file.unlink(missing_ok=True)


class TaskScheduler(Timer):
    """A task on Windows, which runs while the user is signed in and so needs no stored password."""

    _TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{description}</Description></RegistrationInfo>
  <Triggers>{triggers}</Triggers>
  <Principals><Principal id="Author"><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT20H</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author"><Exec><Command>"{program}"</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"""
    _TRIGGER = (
        "<CalendarTrigger><StartBoundary>2020-01-01T{:02}:{:02}:00</StartBoundary>"
        "<ScheduleByDay><DaysInterval>1</DaysInterval></ScheduleByDay></CalendarTrigger>"
    )

    @property
    def _name(self) -> str:
        """All users of a machine share one list of tasks."""
        return f"docspider for {Path.home().name}"

    @property
    def place(self) -> str:
        return f'the task "{self._name}" in Task Scheduler'

    def install(self, command: list[str], schedule: Schedule) -> None:
        windowless = Path(command[0]).with_name("pythonw.exe")
        task = self._TASK.format(
            description=_DESCRIPTION,
            triggers="".join(self._TRIGGER.format(hour, schedule.minute) for hour in schedule.hours),
            program=escape(str(windowless) if windowless.exists() else command[0]),
            arguments=escape(subprocess.list2cmdline(command[1:])),
        )
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "task.xml")).write_text(task, "utf-16")
            _run("schtasks", "/Create", "/TN", self._name, "/XML", str(file), "/F")

    def is_installed(self) -> bool:
        return _succeeds("schtasks", "/Query", "/TN", self._name)

    def remove(self) -> None:
        if self.is_installed():
            _run("schtasks", "/Delete", "/TN", self._name, "/F")


TIMERS: dict[str, Timer] = {"systemd": Systemd(), "cron": Cron(), "launchd": Launchd(), "windows": TaskScheduler()}


def usual_timer() -> str:
    if own := {"win32": "windows", "darwin": "launchd"}.get(sys.platform):
        return own
    if _succeeds("systemctl", "--user", "show-environment"):
        return "systemd"
    if shutil.which("crontab"):
        return "cron"
    raise DocspiderError("Neither systemd nor cron serves this user. Install cron, or keep `docspider watch` running.")


def _run(program: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """A program's output. Its messages are in English, because that of a missing crontab must be recognised."""
    try:
        done = subprocess.run(
            [program, *arguments], input=stdin, capture_output=True, timeout=60, env=os.environ | {"LC_ALL": "C"}
        )
    except FileNotFoundError:
        raise DocspiderError(f"This system has no {program}. Choose another --timer.") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DocspiderError(f"Cannot run {program}: {error}.") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode("oem" if sys.platform == "win32" else "utf-8", "replace").strip()
        raise DocspiderError(f"`{program} {' '.join(arguments)}` failed: {said or f'exit code {done.returncode}'}")
    return done.stdout


def _succeeds(program: str, *arguments: str) -> bool:
    try:
        _run(program, *arguments)
    except DocspiderError:
        return False
    return True
