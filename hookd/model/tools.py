"""One vocabulary for tools, Claude Code's, and the other agents' names for them."""

_OTHER_NAMES = {
    "Bash": ("bash", "run_shell_command", "shell", "exec_command"),
    "Write": ("write_file", "create_file"),
    "Edit": ("edit_file", "replace"),
    "MultiEdit": (),
    "NotebookEdit": (),
    "Read": ("read_file",),
    "Glob": ("glob",),
    "Grep": ("grep", "grep_search", "search_file_content"),
    "WebFetch": ("web_fetch",),
    "WebSearch": ("web_search", "google_web_search"),
    "Agent": ("Task", "spawn_agent"),
}
_CANONICAL = {
    name.lower(): tool for tool, others in _OTHER_NAMES.items() for name in (tool, *others)
}
_ATOMCODE = {
    "Bash": "bash",
    "Write": "write_file",
    "Edit": "edit_file",
    "MultiEdit": "edit_file",
    "Read": "read_file",
    "Glob": "glob",
    "Grep": "grep",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
}

PATCH = "apply_patch"
WRITERS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
FILE_TOOLS = WRITERS | {"Read"}
KNOWN_NAMES = (*_OTHER_NAMES, *(n for names in _OTHER_NAMES.values() for n in names), PATCH)
# Real tools whose names are close enough to the above to be taken for typos.
OTHER_BUILT_IN = frozenset({"todowrite", "todoread", "notebookread", "bashoutput", "killshell"})


def canonical_tool(name: str) -> str:
    return _CANONICAL.get(name.lower(), name)


def atomcode_tool(tool: str) -> str:
    return _ATOMCODE.get(tool, tool)


def every_name(tool: str) -> tuple[str, ...]:
    return (tool, atomcode_tool(tool), *_OTHER_NAMES.get(tool, ()))
