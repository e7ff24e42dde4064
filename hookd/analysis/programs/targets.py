"""How a row says where its tool is told what to act on. `disk/target.py` reads those places."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import msgspec

FileFormat: TypeAlias = Literal["text", "json", "yaml", "toml", "ini"]
# The keys that lead to a value, or a function that picks values from the whole document.
Key: TypeAlias = tuple[str, ...] | Callable[[Any], list[Any]]


class Setting(msgspec.Struct, frozen=True):
    """A value in a tool's config file."""

    # The first of these that is set names the file: a `--flag`, a `$VARIABLE` or a path.
    # `^name` is looked for in the directory and then in those above it.
    paths: str
    format: FileFormat = "text"
    key: Key = ()
    name: "Target | None" = None  # What stands for `{}` in the path and the key.
    default_name: str = ""  # If `name` gives nothing. Without one, the file then does not count.
    # More files whose values count too, unless a flag in `paths` names the file.
    more_paths: tuple[str, ...] = ()
    # Given that path and the home directory, a glob for the file that really holds the value.
    kept_in: Callable[[str, str], str] | None = None
    # A regex on the arguments of another tool that changes the value. Its group is the new value.
    set_by: str = ""


class Target(msgspec.Struct, frozen=True):
    """The arguments name the target, or else the variables do, or else the config file does.

    Every variable that is set counts, since tools and their versions differ on which one wins.
    """

    flags: str = ""
    variables: str = ""
    stored: Setting | None = None
    # A regex on the operands, joined by spaces. White space within an operand becomes `;`.
    operands: str = ""
    # A regex for the subcommand that changes `stored`, to its group or else to a flag's value.
    switch: str = ""
    like_operands: str = ""  # The flags whose values count among the operands.
    # Another side of the target, which these flags leave in force: an account, or a server.
    also: "Target | None" = None
    stored_beats_variables: bool = False  # Then both count.
    chdir: str = ""  # The flags that say where the tool looks for a project's config.
    has_leading_flags: bool = False  # After the first operand, `flags` mean something else.
    uses_ssh: bool = False  # The host's real name in ssh's config counts too.


# For a tool whose row names no target: the flags that are usual among the tools of its pack.
_SERVER = "--host --hostname --server --url --uri --endpoint --address"
USUAL_TARGETS = {
    "database": Target(f"{_SERVER} --env"),
    "cloud": Target("--profile --project --context"),
    "kubernetes": Target("--context --kube-context --cluster"),
    "infrastructure": Target("--profile --stage --stack --workspace --env --environment"),
    "hosting": Target("--app --project --site --env --environment"),
    "services": Target(f"{_SERVER} --bootstrap-server --brokers --context --profile --env"),
}
