"""The agents whose hooks are commands."""

import json

from tests.real_agents.launchers.base import API, KEY, MODEL, URL, Launcher, merge_json, tool
from tests.real_agents.scripted_model import ToolCall


def _claude(run):
    args = ["-p", run.prompt, "--permission-mode", "manual"]
    args += ["--output-format", "stream-json", "--verbose", "--include-hook-events"]
    if run.resumes:
        args += ["--continue"]
    if run.approve:
        args += ["--allowedTools", "Bash,Read,Write,Edit,Agent"]
    return args, {
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": URL,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }


def _codex(run):
    (run.home / ".codex").mkdir(exist_ok=True)
    settings = {
        "model": "gpt-5.5",  # The model decides which tools Codex offers.
        "model_provider": "scripted",
        "model_providers.scripted.name": "scripted",
        "model_providers.scripted.base_url": API,
        "model_providers.scripted.env_key": "SCRIPTED_API_KEY",
        "model_providers.scripted.wire_api": "responses",
        "model_providers.scripted.request_max_retries": 0,
        "model_providers.scripted.stream_max_retries": 0,
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "features.apps": False,
        "features.plugins": False,
    }
    args = ["exec", "--skip-git-repo-check"]
    for key, value in settings.items():
        args += ["-c", f"{key}={json.dumps(value)}"]
    if run.approve:
        args += ["--sandbox", "danger-full-access"]
    if run.trust:
        args += ["--trust", "--dangerously-bypass-hook-trust"]
    if run.resumes:
        args += ["resume", "--last"]
    return [*args, run.prompt], {"SCRIPTED_API_KEY": KEY}


def _gemini(run):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"disableLoopDetection": True},  # It consults a second model on long runs.
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "telemetry": {"enabled": False},
    }
    merge_json(run.home / ".gemini/settings.json", settings)
    args = ["-p", run.prompt, "--model", "gemini-2.5-pro"]
    if run.resumes:
        args += ["--resume", "latest"]
    if run.approve:
        args += ["--approval-mode", "yolo"]
    env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL}
    if run.trust:
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return args, env


def _copilot(run):
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": API,
        "COPILOT_MODEL": MODEL,
        "XDG_CACHE_HOME": str(run.agents_dir.resolve() / "copilot/cache"),  # It unpacks itself.
    }
    if run.trust:
        env["COPILOT_ALLOW_ALL"] = "true"
    return ["-p", run.prompt, *["--allow-all-tools"] * run.approve], env


def _qwen(run):
    args = ["--auth-type", "openai", "-p", run.prompt]
    return [*args, "--approval-mode", "yolo" if run.approve else "default"], {
        "OPENAI_BASE_URL": API,
        "OPENAI_API_KEY": KEY,
        "OPENAI_MODEL": MODEL,
        "QWEN_USAGE_STATISTICS_ENABLED": "false",
    }


def _droid(run):
    args = ["exec", "-m", f"custom:{MODEL}-0", run.prompt, *["--auto", "high"] * run.approve]
    return args, {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}


def _kimi(run):
    return ["-p", run.prompt], {
        "KIMI_MODEL_NAME": MODEL,
        "KIMI_MODEL_PROVIDER_TYPE": "openai",
        "KIMI_MODEL_BASE_URL": API,
        "KIMI_MODEL_API_KEY": KEY,
        "KIMI_DISABLE_TELEMETRY": "1",
        "KIMI_CODE_NO_AUTO_UPDATE": "1",
    }


def _goose(run):
    return ["run", "--with-builtin", "developer", "-t", run.prompt], {
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": MODEL,
        "OPENAI_HOST": URL,
        "OPENAI_API_KEY": KEY,
        "GOOSE_MODE": "auto" if run.approve else "approve",
        "GOOSE_DISABLE_KEYRING": "1",
        "GOOSE_TELEMETRY_ENABLED": "false",
    }


def _cline(run):
    # By default, three denials in a row end its task.
    return ["--act", "--retries", "9", "--auto-approve", json.dumps(run.approve), run.prompt], {
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_SESSION_BACKEND_MODE": "local",  # Not its background hub.
    }


def _openhands(run):
    return ["--headless", "--override-with-envs", "-t", run.prompt], {
        "LLM_BASE_URL": API,
        "LLM_API_KEY": KEY,
        "LLM_MODEL": f"openai/{MODEL}",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TMUX_TMPDIR": str(run.home / "tmp"),  # Runs would otherwise share its shell's server.
    }


def _vibe(run):
    args = [*["--trust"] * run.trust, "-p", run.prompt, *["--auto-approve"] * run.approve]
    return args, {"SCRIPTED_API_KEY": KEY}


_VIBE_CONFIG = f"""\
active_model = "{MODEL}"
enable_telemetry = false
enable_update_checks = false
models = [{{name = "{MODEL}", provider = "{MODEL}", alias = "{MODEL}"}}]

[[providers]]
name = "{MODEL}"
api_base = "{API}"
api_key_env_var = "SCRIPTED_API_KEY"
api_style = "openai"
backend = "generic"
"""
_DROID_MODEL = {"model": MODEL, "displayName": MODEL, "baseUrl": API, "apiKey": KEY}
_DROID_SETTINGS = {
    "customModels": [_DROID_MODEL | {"provider": "generic-chat-completion-api"}],
    "cloudSessionSync": False,
}


def _patch(header, old, new):
    lines = [*(f"-{x}" for x in old.splitlines()), *(f"+{x}" for x in new.splitlines())]
    return ToolCall(
        "apply_patch", "\n".join(["*** Begin Patch", header, *lines, "*** End Patch", ""])
    )


LAUNCHERS = {
    "claude": Launcher(
        _claude,
        shell=tool("Bash", "command"),
        write=tool("Write", "file_path", "content"),
        edit=tool("Edit", "file_path", "old_string", "new_string"),
        read=tool("Read", "file_path"),
    ),
    "codex": Launcher(
        _codex,
        shell=tool("exec_command", "cmd"),
        write=lambda path, content: _patch(f"*** Add File: {path}", "", content),
        edit=lambda path, old, new: _patch(f"*** Update File: {path}\n@@", old, new),
    ),
    "gemini": Launcher(
        _gemini,
        shell=tool("run_shell_command", "command"),
        write=tool("write_file", "file_path", "content"),
        edit=tool("replace", "file_path", "old_string", "new_string", instruction="Replace it."),
        read=tool("read_file", "file_path"),
        refuses_dot_env=True,
    ),
    "copilot": Launcher(
        _copilot,
        shell=tool("bash", "command", description="A step"),
        write=tool("create", "path", "file_text"),
        edit=tool("edit", "path", "old_str", "new_str"),
        read=tool("view", "path"),
    ),
    "qwen": Launcher(
        _qwen,
        shell=tool("run_shell_command", "command"),
        write=tool("write_file", "file_path", "content"),
        edit=tool("edit", "file_path", "old_string", "new_string"),
        read=tool("read_file", "file_path"),
        rewrites=False,
    ),
    "droid": Launcher(
        _droid,
        shell=tool("Execute", "command", summary="A step", riskLevel="low", riskLevelReason="None"),
        write=tool("Create", "file_path", "content"),
        edit=tool("Edit", "file_path", "old_str", "new_str"),
        read=tool("Read", "file_path"),
        files={".factory/settings.json": _DROID_SETTINGS},
    ),
    "kimi": Launcher(
        _kimi,
        shell=tool("Bash", "command"),
        write=tool("Write", "path", "content"),
        edit=tool("Edit", "path", "old_string", "new_string"),
        read=tool("Read", "path"),
        rewrites=False,
        refuses_dot_env=True,
    ),
    "goose": Launcher(
        _goose,
        shell=tool("shell", "command"),
        write=tool("write", "path", "content"),
        edit=tool("edit", "path", "before", "after"),
        program="node_modules/@aaif/goose-binary-linux-x64/bin/goose",
        rewrites=False,
    ),
    "cline": Launcher(
        _cline,
        shell=lambda command: ToolCall("run_commands", {"commands": [command]}),
        write=tool("editor", "path", "new_text"),
        edit=tool("editor", "path", "old_text", "new_text"),
        read=lambda path: ToolCall("read_files", {"files": [{"path": path}]}),
        files={".cline/hooks/PreToolUse": "#!/bin/sh\n"},
        first=("auth", "-p", "openai-compatible", "-b", API, "-k", KEY, "-m", MODEL),
        denies_with_reason=False,
    ),
    "openhands": Launcher(
        _openhands,
        shell=tool("terminal", "command", security_risk="LOW"),
        write=tool("file_editor", "path", "file_text", command="create", security_risk="LOW"),
        edit=tool(
            "file_editor", "path", "old_str", "new_str", command="str_replace", security_risk="LOW"
        ),
        read=tool("file_editor", "path", command="view", security_risk="LOW"),
        files={".openhands/hooks.json": {"pre_tool_use": [{"hooks": [{"command": "true"}]}]}},
        last="tmux -L openhands kill-server",
        rewrites=False,
    ),
    "vibe": Launcher(
        _vibe,
        shell=tool("bash", "command"),
        write=tool("write_file", "path", "content"),
        edit=tool("edit", "file_path", "old_string", "new_string"),
        read=tool("read_file", "path"),
        files={".vibe/config.toml": _VIBE_CONFIG},
    ),
}
