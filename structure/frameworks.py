"""What is particular to each agent framework. A class goes by the module that defines it."""

from dataclasses import dataclass, field

INSTRUCTIONS, MODEL, SETTINGS = "instructions", "model", "model settings"
DESCRIPTION, PARAMETERS = "description", "parameters"


@dataclass(frozen=True)
class Form:
    """The objects of one class, and of its subclasses. Attributes that are not named here still count."""

    noun: str
    named_by: str  # the attribute that holds its name
    facets: dict[str, str] = field(default_factory=dict)  # attribute -> what a report calls it
    tools: str | None = None  # the attribute with a list or dict of tools
    body: str | None = None  # the attribute with a tool's function
    repeats: tuple[str, ...] = ()  # attributes that only copy what its owner holds


@dataclass(frozen=True)
class Framework:
    packages: tuple[str, ...]
    forms: dict[str, Form]
    agent_makers: tuple[str, ...]  # the last names of its calls that make an agent
    keywords: dict[str, str]  # of those calls -> what a report calls it
    engine_modules: tuple[str, ...] = ()  # parts of it that lie inside an engine's package
    step_adapters: tuple[str, ...] = ()  # calls that make a tool of a step, from its docstring and annotations
    tools_are_steps_on: tuple[str, ...] = ()  # the engines on which a tool's function runs only inside a step
    opt_outs: str = "(?!)"  # a pattern of source that may take some tool out of its step
    tool_decorators: tuple[str, ...] = ()  # methods of an agent or a toolset
    tool_takers: tuple[str, ...] = ()  # calls that are given tools' functions: first, or as `tools=`


PYDANTIC_AI = Framework(
    packages=("pydantic_ai",),
    forms={
        "pydantic_ai.agent.Agent": Form(
            "agent",
            "_name",
            {
                **dict.fromkeys(("_instructions", "_system_prompts", "_system_prompt_functions"), INSTRUCTIONS),
                "_model": MODEL,
                "model_settings": SETTINGS,
            },
            repeats=("_capability_resolutions",),
        ),
        "pydantic_ai.models.Model": Form("model", "_model_name", {"_settings": SETTINGS}),
        "pydantic_ai.toolsets.function.FunctionToolset": Form(
            "toolset", "_id", {"_instructions": INSTRUCTIONS}, "tools"
        ),
        "pydantic_ai.tools.Tool": Form(
            "tool", "name", {"description": DESCRIPTION, "function_schema": PARAMETERS}, body="function"
        ),
        "pydantic_ai._function_schema.FunctionSchema": Form(
            "tool", "name", repeats=("function", "name", "description")
        ),
    },
    agent_makers=("Agent",),
    keywords={"instructions": INSTRUCTIONS, "system_prompt": INSTRUCTIONS, "model": MODEL, "model_settings": SETTINGS},
    tools_are_steps_on=("temporal",),
    opt_outs=r"""durable=|temporal=|tool_activity_config|["']temporal["']\]? *[:=] *(?! |ActivityConfig\()""",
    tool_decorators=("tool", "tool_plain"),
    tool_takers=("Agent", "FunctionToolset", "Tool"),
)
OPENAI_AGENTS = Framework(
    packages=("agents",),
    forms={
        "agents.agent.AgentBase": Form(
            "agent",
            "name",
            {
                **dict.fromkeys(("instructions", "prompt"), INSTRUCTIONS),
                "handoff_description": DESCRIPTION,
                "model": MODEL,
                **dict.fromkeys(("model_settings", "_implicit_model_settings"), SETTINGS),
            },
            "tools",
        ),
        "agents.tool.FunctionTool": Form(
            "tool", "name", {"description": DESCRIPTION, "params_json_schema": PARAMETERS}
        ),
    },
    agent_makers=("Agent",),
    keywords={"instructions": INSTRUCTIONS, "model": MODEL, "model_settings": SETTINGS, "tools": "tools"},
    engine_modules=("temporalio.openai_agents",),
    step_adapters=("activity_as_tool",),
)
FRAMEWORKS = (PYDANTIC_AI, OPENAI_AGENTS)


def framework_of(dotted: str) -> Framework | None:
    package = dotted.partition(".")[0]
    return next(
        (each for each in FRAMEWORKS if package in each.packages or dotted.startswith(each.engine_modules)), None
    )
