"""What a timer starts: one `docspider crawl`, with the schedule's variables and secrets."""

import os
import subprocess
import sys
from pathlib import Path

from docspider import parent
from docspider.errors import DocspiderError
from docspider.scheduling.folder import ScheduleFolder


def crawl(folder: ScheduleFolder) -> int:
    with folder.log.open("wb") as log:
        try:
            if not (schedule := folder.schedule()):
                raise DocspiderError(f"{folder.path} holds no schedule. Run `docspider schedule install`.")
            code = subprocess.call(
                [schedule.python, "-P", "-m", "docspider", "crawl"],
                cwd=schedule.folder,
                env=os.environ | schedule.variables | folder.secrets() | parent.CHILD_ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                creationflags=parent.NO_WINDOW,
            )
        except (DocspiderError, OSError) as error:
            log.write(f"The crawl could not start: {error}\n".encode(errors="replace"))
            code = 1
    folder.note_run(code)
    if code and sys.stderr:  # cron mails this and systemd logs it; Windows gives a timer no stream
        sys.stderr.buffer.write(folder.log.read_bytes())
    return code


if __name__ == "__main__":
    sys.exit(crawl(ScheduleFolder(Path(sys.argv[1]))))
