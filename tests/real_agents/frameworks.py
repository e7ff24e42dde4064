"""Runs in the frameworks' own environment: `frameworks.py NAME COMMAND...`.

It builds a guarded agent whose test model asks for each command through a tool `run(cmd)`,
and prints as JSON what the tool was given and what the model was told.
"""

import asyncio
import json
import sys
from dataclasses import dataclass
from typing import Annotated

TOOLS = {"run": ("Bash", {"cmd": "command"})}
ran = []
failure = RuntimeError  # What a tool raises to tell the model, where a framework has its own.


def run(cmd: str) -> str:
    """Pretend to run a command."""
    ran.append(cmd)
    if cmd.startswith("fail "):
        raise failure(f"output of {cmd}")
    return f"output of {cmd}"


def langchain(commands, is_async=False, steers=False):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException
    from langgraph.types import Command

    from hookd_protocol.integrations.langchain import guard

    global failure
    failure = ToolException

    def steer(cmd: str, call_id: Annotated[str, InjectedToolCallId]):
        return Command(update={"messages": [ToolMessage(run(cmd), tool_call_id=call_id)]})

    function = steer if steers else run
    tool = StructuredTool.from_function(function, None, "run", "Run.", handle_tool_error=True)

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    calls = [{"name": "run", "args": {"cmd": c}, "id": f"c{n}"} for n, c in enumerate(commands)]
    model = Model(messages=iter([*(AIMessage("", tool_calls=[call]) for call in calls), "Done."]))
    agent, task = create_agent(model, [tool], middleware=[guard(tools=TOOLS)]), {"messages": "Go."}
    state = asyncio.run(agent.ainvoke(task)) if is_async else agent.invoke(task)
    return [message.content for message in state["messages"] if isinstance(message, ToolMessage)]


def langchain_async(commands):
    return langchain(commands, is_async=True)


def langchain_command(commands):
    return langchain(commands, steers=True)


def pydantic_ai(commands, tool=run):
    from pydantic_ai import Agent, ModelResponse, ModelRetry, TextPart, ToolCallPart, ToolReturnPart
    from pydantic_ai.models.function import FunctionModel

    from hookd_protocol.integrations.pydantic_ai import guard

    global failure
    failure = ModelRetry
    parts = iter([*(ToolCallPart("run", {"cmd": c}) for c in commands), TextPart("Done.")])
    model = FunctionModel(lambda *_: ModelResponse([next(parts)]))
    result = Agent(model, tools=[tool], capabilities=[guard(tools=TOOLS)]).run_sync("Go.")
    said = [part for message in result.all_messages() for part in message.parts]
    return [part.content for part in said if isinstance(part, ToolReturnPart)]


def pydantic_structured(commands):
    from pydantic_ai import Tool, ToolReturn

    @dataclass
    class Order:
        cmd: str

    def take(order: Order):
        return ToolReturn(run(order.cmd), metadata="secret")

    return pydantic_ai(commands, Tool(take, name="run"))


def google_adk(commands):
    from google.adk import Agent
    from google.adk.apps import App
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.genai.types import ModelContent, Part

    from hookd_protocol.integrations.google_adk import guard

    calls = [Part.from_function_call(name="run", args={"cmd": c}) for c in commands]
    parts = iter([*calls, Part(text="Done.")])

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield LlmResponse(content=ModelContent([next(parts)]))

    agent = Agent(name="agent", model=Model(model="scripted"), tools=[run])
    runner = InMemoryRunner(app=App(name="app", root_agent=agent, plugins=[guard(tools=TOOLS)]))
    events = asyncio.run(runner.run_debug("Go.", quiet=True))
    answers = [answer.response for event in events for answer in event.get_function_responses()]
    return [answer.get("result") or answer["error"] for answer in answers]


def _openai(calls, tools, arrange=lambda agent: (agent, [])):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message

    from hookd_protocol.integrations.openai_agents import guard

    agent, first = arrange(Agent("worker", tools=tools))
    model = ScriptedModel([[item] for item in (*first, *calls, assistant_message("Done."))])
    config = RunConfig(model=model, tracing_disabled=True)
    Runner.run_sync(guard(agent, tools=TOOLS).clone(), "Go.", run_config=config)
    told = [item["output"] for item in model.last_call.input if "output" in item][len(first) :]
    return [text if isinstance(text, str) else text[0]["stdout"] for text in told]


def openai_agents(commands, **options):
    from agents import function_tool
    from agents.testing import function_call

    calls = [function_call("run", {"cmd": c}, call_id=f"c{n}") for n, c in enumerate(commands)]
    return _openai(calls, [function_tool(run)], **options)


def openai_handoff(commands):
    from agents import Agent, handoff
    from agents.testing import function_call

    transfer = function_call("transfer_to_worker", {}, call_id="h")
    return openai_agents(
        commands, arrange=lambda worker: (Agent("lead", handoffs=[handoff(worker)]), [transfer])
    )


def openai_guarded_again(commands):
    from hookd_protocol.integrations.openai_agents import guard

    return openai_agents(commands, arrange=lambda worker: (guard(worker).clone(), []))


def openai_resumed(commands):
    """Each call waits for approval after a handoff, and goes on in agents that are built anew."""
    from agents import Agent, RunConfig, Runner, RunState, function_tool, handoff
    from agents.testing import ScriptedModel, assistant_message, function_call

    from hookd_protocol.integrations.openai_agents import guard

    def build():
        worker = Agent("worker", tools=[function_tool(run, needs_approval=True)])
        return guard(Agent("lead", handoffs=[handoff(worker)]), tools=TOOLS), worker

    calls = [function_call("run", {"cmd": c}, call_id=f"c{n}") for n, c in enumerate(commands)]
    steps = [function_call("transfer_to_worker", {}, call_id="h"), *calls, assistant_message("Ok.")]
    model = ScriptedModel([[step] for step in steps])
    config = RunConfig(model=model, tracing_disabled=True)

    async def converse():
        lead, _ = build()
        result = await Runner.run(lead, "Go.", run_config=config, max_turns=20)
        while result.interruptions:
            lead, _ = build()
            state = await RunState.from_string(lead, result.to_state().to_string())
            state.approve(*state.get_interruptions())
            result = await Runner.run(lead, state, run_config=config)

    asyncio.run(converse())
    return [item["output"] for item in model.last_call.input if "output" in item][1:]


def openai_shell(commands):
    from agents import ShellTool
    from openai.types.responses import ResponseFunctionShellToolCall as Call

    common = {"type": "shell_call", "status": "completed"}
    calls = [
        Call(id=f"c{n}", call_id=f"c{n}", action={"commands": [command]}, **common)
        for n, command in enumerate(commands)
    ]
    return _openai(calls, [ShellTool(lambda request: run(*request.data.action.commands))])


def openai_patch(paths):
    from agents import ApplyPatchTool
    from openai.types.responses import ResponseApplyPatchToolCall as Call

    class Editor:
        def create_file(self, operation):
            return run(operation.path)

    common = {"type": "apply_patch_call", "status": "completed"}
    create = {"type": "create_file", "diff": "+text\n"}
    calls = [
        Call(id=f"c{n}", call_id=f"c{n}", operation=create | {"path": path}, **common)
        for n, path in enumerate(paths)
    ]
    return _openai(calls, [ApplyPatchTool(Editor())])


def claude_agent_sdk(commands, key="cmd"):
    """It has no test model, so the Claude Code in it talks to the scripted one."""
    from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, query, tool

    from hookd_protocol.integrations.claude_agent_sdk import guard
    from tests.real_agents.scripted_model import ScriptedModel, ToolCall

    @tool("run", run.__doc__, {key: str})
    async def served(args):
        return {"content": [{"type": "text", "text": run(args[key])}]}

    async def converse(options):
        async for _ in query(prompt="Take the steps.", options=options):
            pass

    name = "mcp__app__run"
    with ScriptedModel([ToolCall(name, {key: c}) for c in commands], "Take the steps.") as model:
        options = ClaudeAgentOptions(
            mcp_servers={"app": create_sdk_mcp_server("app", tools=[served])},
            allowed_tools=[name],
            permission_mode="default",
            env={
                "ANTHROPIC_BASE_URL": model.url,
                "ANTHROPIC_API_KEY": "fake-key-for-offline-tests",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
        )
        asyncio.run(converse(guard(options, tools={name: TOOLS["run"]} if key == "cmd" else {})))
        return [result.text for result in model.tool_results()]


def claude_agent_sdk_unmapped(commands):
    return claude_agent_sdk(commands, key="command")


if __name__ == "__main__":
    from tests.real_agents.run_agent import isolate_network

    isolate_network()
    told = globals()[sys.argv[1]](sys.argv[2:])
    print(json.dumps({"ran": ran, "told": told}))
