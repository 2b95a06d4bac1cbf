"""`docspider check`."""

import dataclasses
from pathlib import Path

import click

from docspider.checks import load_checks, pin_check, run_checks
from docspider.cli.output import current_config, json_option, say, say_json
from docspider.cli.read import max_staleness_option
from docspider.errors import ConfigError
from docspider.knowledge import Knowledge
from docspider.terminal import count


@click.command("check")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--accept", is_flag=True, help="Write each pin's snapshot from the current text.")
@click.option("--offline", is_flag=True, help="Use the stored pages, without asking the sites.")
@max_staleness_option("Trust stored pages up to this age, such as 6h. By default each is revalidated.")
@json_option
def check_command(
    files: tuple[Path, ...], accept: bool, offline: bool, max_staleness: float | None, as_json: bool
) -> None:
    """Check that the docs still say what you rely on.

    Runs each [[pin]] of seeds.toml, and the checks that the Python FILES declare. Exits 1 if any finds an error.
    """
    config = current_config()
    checks = [pin_check(pin, accept=accept) for pin in config.pins]
    checks += [check for path in files for check in load_checks(path)]
    if not checks:
        raise ConfigError("There is nothing to check. Add a [[pin]] to seeds.toml, or name a Python file with checks.")
    with Knowledge(config=config, offline=offline) as knowledge:
        findings = run_checks(checks, knowledge, max_staleness=max_staleness if offline else max_staleness or 0)
    errors = sum(finding.severity == "error" for finding in findings)
    if as_json:
        say_json({"ok": not errors, "checks": len(checks), "findings": [*map(dataclasses.asdict, findings)]})
    else:
        for finding in findings:
            lines = f"{finding.severity}: {finding.check}: {finding.message}", finding.url, finding.diff
            say("\n".join(filter(None, lines)) + "\n")
        say(f"{count(len(checks), 'check')}, {count(errors, 'error')}, {count(len(findings) - errors, 'warning')}.")
    if errors:
        raise SystemExit(1)
