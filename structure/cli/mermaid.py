"""A workflow's call graph as a Mermaid flowchart."""

import re

from structure.manifest import Workflow


def _label(text: str) -> str:
    return '"' + re.sub(r"[^\w .:/()-]", lambda found: f"#{ord(found[0])};", text) + '"'


def mermaid(workflow: Workflow, changed: set[str]) -> str:
    shown = [body for body in workflow.bodies if body.role != "type" or body.calls or body.id in changed]
    nodes = {body.id: f"b{index}" for index, body in enumerate(shown)}
    commands: dict[str, str] = {}
    lines = ["flowchart TD"]
    for body in shown:
        label = body.name if body.role in ("helper", "root") else f"{body.role}: {body.name}"
        lines.append(f"  {nodes[body.id]}[{_label(label)}]" + (":::changed" if body.id in changed else ""))
    for body in shown:
        links = [(nodes[call.body], call.in_loop) for call in body.calls if call.body in nodes]
        links += [
            (commands.setdefault(f"{step.kind} {step.key or ''}".strip(), f"c{len(commands)}"), step.in_loop)
            for step in body.steps
        ]
        lines += [
            f"  {nodes[body.id]} {'-.->' if in_loop else '-->'} {target}" for target, in_loop in dict.fromkeys(links)
        ]
    lines += [f"  {node}([{_label(label)}])" for label, node in commands.items()]
    return "\n".join([*lines, "  classDef changed fill:#ffe08a,stroke:#b26a00,color:#000"]) + "\n"
