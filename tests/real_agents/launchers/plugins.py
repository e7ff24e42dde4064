"""The agents that take a plugin."""

from tests.real_agents.launchers.base import API, KEY, MODEL, Launcher, merge_json, tool
from tests.real_agents.scripted_model import ToolCall

PROVIDER = {
    "baseUrl": API,
    "api": "openai-completions",
    "apiKey": KEY,
    "models": [{"id": MODEL, "name": MODEL}],
}
PI_FILE_TOOLS = {
    "write": tool("write", "path", "content"),
    "edit": lambda path, old, new: ToolCall(
        "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
    ),
    "read": tool("read", "path"),
}
HERMES_CONFIG = f"""\
model:
  provider: custom
  default: {MODEL}
  base_url: {API}
  api_key: {KEY}
  context_length: 128000
security:
  redact_secrets: false # Its own masking would hide a miss of hookd's.
  tirith_enabled: false # This and the next would download things.
  allow_lazy_installs: false
"""


def _opencode(name):
    provider = {
        "npm": "@ai-sdk/openai-compatible",  # Built in: nothing is downloaded.
        "options": {"baseURL": API, "apiKey": KEY},
        "models": {MODEL: {}},
    }
    config = {"model": f"local/{MODEL}", "provider": {"local": provider}, "permission": "allow"}
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"{name.upper()}_DISABLE_{what}": "1" for what in off}
    # With any plugin present, it waits at the start for an npm install. This fails that at once.
    env |= {"npm_config_offline": "true", "KILO_TELEMETRY_LEVEL": "off"}
    return Launcher(
        lambda run: (["run", "--title", "test", run.prompt], env),
        shell=tool("bash", "command"),
        write=tool("write", "filePath", "content"),
        edit=tool("edit", "filePath", "oldString", "newString"),
        read=tool("read", "filePath"),
        files={f".config/{name}/{name}.json": config},
    )


def _openclaw(run):
    defaults = {"workspace": str(run.project), "model": f"local/{MODEL}", "skipBootstrap": True}
    settings = {"agents": {"defaults": defaults}, "logging": {"file": str(run.home / "log")}}
    merge_json(run.home / ".openclaw/openclaw.json", settings)
    return ["agent", "--local", "--agent", "main", "--message", run.prompt], {}


LAUNCHERS = {
    "opencode": _opencode("opencode"),
    "kilo": _opencode("kilo"),
    "pi": Launcher(
        lambda run: (["--model", f"local/{MODEL}", "-p", run.prompt], {"PI_OFFLINE": "1"}),
        shell=tool("bash", "command"),
        **PI_FILE_TOOLS,
        files={".pi/agent/models.json": {"providers": {"local": PROVIDER}}},
    ),
    "hermes": Launcher(
        lambda run: (["chat", "-Q", "-t", "terminal,file,code_execution", "-q", run.prompt], {}),
        shell=tool("terminal", "command"),
        write=tool("write_file", "path", "content"),
        edit=tool("patch", "path", "old_string", "new_string", mode="replace"),
        read=tool("read_file", "path"),
        files={".hermes/config.yaml": HERMES_CONFIG},
    ),
    "openclaw": Launcher(
        _openclaw,
        shell=tool("exec", "command"),
        **PI_FILE_TOOLS,
        files={
            ".openclaw/openclaw.json": {
                "models": {"providers": {"local": PROVIDER}},
                "update": {"checkOnStart": False},
            }
        },
    ),
}
