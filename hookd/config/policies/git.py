"""Runs git for a policy: with the person's own credentials, and never with a prompt."""

import contextlib
import os
import re
import signal
import subprocess

from hookd.secrets.masking import MASK
from hookd.util.text import one_line, shorten
from hookd_protocol import HookdError

TIMEOUT_S = 120
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# These would point git at the repository of whoever runs the command.
_REPOSITORY_VARIABLE = re.compile(
    r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|SHALLOW_FILE)"
)
# Whatever the person's own settings, a checkout holds what was committed and runs nothing.
_SETTINGS = (
    "protocol.ext.allow=never",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "core.attributesFile=/dev/null",
    "gc.auto=0",
)
# git checks a GPG signature against the person's keyring, which the signers' file has no say in.
_ONLY_SSH_SIGNATURES = (
    *(f"gpg.{kind}program=false" for kind in ("", "openpgp.", "x509.")),
    "gpg.ssh.program=ssh-keygen",
    "gpg.minTrustLevel=fully",
)

_NO_CAUSE = ("warning:", "hint:", "good ")

_running: set[int] = set()


def without_login(text: str) -> str:
    text = re.sub(r"(://[^?\s]*\?)[^\s']+", rf"\1{MASK}", text)
    return re.sub(r"(?<=://)[^/@\s]+@", f"{MASK}@", text)


def list_refs(url: str, scratch: str, ssh_agent: str | None) -> str:
    return _git(f"cannot reach {url}", scratch, "ls-remote", "--", url, ssh_agent=ssh_agent)


def clone(url: str, rev: str, repository: str, ssh_agent: str | None) -> str:
    """Return the commit that `rev` names."""
    args: tuple[str, ...] = (
        "clone",
        "--quiet",
        "--bare",
        "--no-local",
        "--template=",
        "--",
        url,
        repository,
    )
    _git(f"cannot fetch {url}", os.path.dirname(repository), *args, ssh_agent=ssh_agent)
    missing = (
        f'has no branch, tag or commit "{rev}"' if rev else "has no default branch; give `rev`"
    )
    args = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{rev or 'HEAD'}^{{commit}}")
    return _git(f"{url} {missing}", repository, "--git-dir=.", *args)


def history(repository: str, commit: str) -> tuple[int, list[str]]:
    """Return when a commit was made, and its own id with those of its ancestors, newest first."""
    args = ("--git-dir=.", "rev-list", "--timestamp", commit, "--")
    words = _git(f"cannot read commit {commit[:12]}", repository, *args).split()
    return int(words[0]), words[1::2]


def descends_from(clone: str, commit: str) -> bool:
    """Whether `commit` is in the recent history of what a clone has checked out."""
    try:
        # This asks for no commit by name, so a partial clone fetches nothing.
        return commit in _git("", clone, "rev-list", "--max-count=1000", "HEAD", "--").split()
    except HookdError:
        return False


def verify(repository: str, commit: str, signers: str) -> None:
    failure = f"commit {commit[:12]} is not signed by an SSH key in {signers}"
    settings = (*_ONLY_SSH_SIGNATURES, f"gpg.ssh.allowedSignersFile={signers}")
    _git(failure, repository, "--git-dir=.", "verify-commit", commit, settings=settings)


def check_out(repository: str, commit: str, directory: str) -> None:
    os.mkdir(directory)
    args = (f"--git-dir={repository}", "--work-tree=.", "read-tree", "--reset", "-u", commit)
    _git(f"cannot check out commit {commit[:12]}", directory, *args)


def end_all() -> None:
    for pid in _running.copy():
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _git(
    failure: str, cwd: str, *args: str, settings: tuple[str, ...] = (), ssh_agent: str | None = None
) -> str:
    options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
    env = {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLE.fullmatch(k)}
    if ssh_agent:
        env["SSH_AUTH_SOCK"] = ssh_agent
    try:
        process = subprocess.Popen(
            ["git", "--no-replace-objects", *options, *args],
            cwd=cwd,
            env=env | _NO_PROMPTS | {"GIT_CEILING_DIRECTORIES": os.path.dirname(cwd)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # With no terminal, ssh cannot ask for anything.
        )
    except OSError as error:
        raise HookdError(f"cannot start git: {error.strerror}") from None
    _running.add(process.pid)
    with process:
        try:
            out, err = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise HookdError(without_login(f"{failure}: no answer in {TIMEOUT_S} s")) from None
        finally:
            _running.discard(process.pid)
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise HookdError(without_login(failure + _cause(err.decode(errors="replace"))))
    return out.decode(errors="replace").strip()


def _cause(stderr: str) -> str:
    """Return git's first line that says what went wrong."""
    lines = (line.strip() for line in stderr.splitlines())
    cause = next((line for line in lines if line and not line.lower().startswith(_NO_CAUSE)), "")
    return cause and f" ({shorten(one_line(without_login(cause.removeprefix('fatal: '))), 200)})"
