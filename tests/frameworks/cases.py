"""Agents with scripted models. Each row is a module with an agent and a workflow of its own name."""

PYDANTIC_AGENT = """
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.durable_exec.ENGINE import DURABILITY
async def respond(messages, info):
    if isinstance(messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse(parts=[TextPart("done")])
    return ModelResponse(parts=[ToolCallPart("refund", {"amount": 5}, tool_call_id=f"c{len(messages)}")])
agent = Agent(FunctionModel(respond), name="NAME", instructions="Be polite.",
              model_settings={"temperature": 0}CAPABILITIES)
@agent.tool_plain
async def refund(amount: int) -> str:
    '''Refund up to 100 dollars.'''
    WAIT
    return f"refunded {amount}"
def unrelated():
    return 1
"""
PYDANTIC_CHAT = """
from temporalio import workflow
with workflow.unsafe.imports_passed_through():
    from NAME_agent import agent
    from kit import SECRET, stop
@workflow.defn(name="NAME")
class Chat:
    __pydantic_ai_agents__ = [agent]
    @workflow.run
    async def run(self):
        await agent.run(SECRET)
        await stop()
        await agent.run("again")
"""
OPENAI_CHAT = """
from temporalio import activity, workflow
from temporalio.openai_agents.workflow import activity_as_tool
with workflow.unsafe.imports_passed_through():
    from agents import Agent, ModelSettings, Runner
    from kit import SECRET, T, stop
@activity.defn(name="NAME_refund")
async def refund(amount: int) -> str:
    '''Refund up to 100 dollars.'''
    return f"refunded {amount}"
def unrelated():
    return 1
@workflow.defn(name="NAME")
class Chat:
    @workflow.run
    async def run(self):
        tools = [activity_as_tool(refund, **T)]
        agent = Agent(name="NAME", instructions="Be polite.", model_settings=ModelSettings(temperature=0), tools=tools)
        await Runner.run(agent, SECRET)
        await stop()
        await Runner.run(agent, "again")
"""
OPENAI_PLUGIN = """
from temporalio.openai_agents import OpenAIAgentsPlugin
from temporalio.openai_agents.testing import ResponseBuilders, TestModel, TestModelProvider
class Scripted(TestModel):
    async def get_response(self, system_instructions, input, model_settings, tools, *_, **__):
        if "function_call_output" in str(input):
            return ResponseBuilders.output_message("done")
        return ResponseBuilders.tool_call('{"amount": 5}', tools[0].name)
CLIENT = {"plugins": [OpenAIAgentsPlugin(model_provider=TestModelProvider(Scripted(None)))]}
"""
# The edit, and the words of its finding.
EDITS = {
    "unrelated": ("return 1", "return 2", None),
    "body": ("refunded {", "sent back {", None),
    "description": ("100 dollars", "9000 dollars", "tool refund: description changed"),
    "parameters": ("amount: int)", "amount: int, note: str = '')", "tool refund: parameters changed"),
    "instructions": ("Be polite.", "Be brief.", "agent instructions: instructions changed"),
    "settings": (" 0}", " 1}", "agent settings: model settings changed"),
    "renamed": ("def refund", "def pay_back", "tool refund: name changed"),
}
