"""`hookd doctor`."""

from hookd.cli import local
from hookd.cli.output import AsJson, Finish, say, say_json


def doctor(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Check the path from each agent to the daemon, with a real call. Exits 1 on an error."""
    from hookd.setup.doctor import examine

    findings = list(examine(local.existing_directory(directory), local.load(directory)))
    healthy = all(finding.level != "error" for finding in findings)
    if as_json:
        say_json({"ok": healthy, "checks": findings})
    width = max(len(finding.check) for finding in findings)
    for finding in () if as_json else findings:
        say(f"{finding.check:<{width}} {finding.message}", lead=f"{finding.level:<7}")
        if finding.fix:
            say(f"{'':<{width + 8}} Fix: {finding.fix}.")
    if not healthy:
        raise Finish(1)
