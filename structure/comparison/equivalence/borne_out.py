"""The reads in a log line that cannot fail where the code beside them would not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from structure import ir
from structure.analysis.cfg import Command, ControlFlowGraph, Load, Node, Store, Wait
from structure.comparison.equivalence.observed import Code


class BorneOut:
    """A payload may be None, or not of its class. Code that reads another of that class's fields shows that it is."""

    def __init__(self, code: Code, graph: ControlFlowGraph, logged: Collection[Node]) -> None:
        self._code, self._logged, self._before = code, logged, defaultdict[Node, list[Node]](list)
        for node in graph.nodes if logged else ():
            for each in node.next:
                self._before[each].append(node)

    def holds(self, load: Node, type_of: Callable[[Node], ir.Type]) -> bool:
        if load not in self._logged:
            return False
        owner, classes = load.operands[0], self._code.outline.classes
        options = [classes[each] for each in self._classes_of(owner, type_of(owner))]
        reads = (each for each in self._beside(load) if isinstance(each.op, Load) and each not in self._logged)
        for name in (each.part for each in reads if each.operands[0] is owner and each.op == Load(str(each.part))):
            having = [each for each in options if name in (*each.fields, *each.attributes)]
            if having and all(each.form == "record" and load.part in each.fields for each in having):
                return not any("TypedDict" in base for each in having for base in each.bases)
        return False

    def _classes_of(self, owner: Node, of: ir.Type) -> list[str]:
        workflow, outline = self._code.workflow, self._code.outline
        if owner.command and of == ir.ANY:
            brought = {workflow.by_id[each].name for each in workflow.brought_by([owner.command.key])}
            return [each for each in outline.arriving if each.rstrip("'") in brought]
        classes = [each.name for each in of if isinstance(each, ir.ClassType)]
        return classes if all(isinstance(each, ir.ClassType) or each == ir.NONE_TYPE for each in of) else []

    def _beside(self, start: Node) -> Iterator[Node]:
        """What must have run before it, and what must follow before anything shows."""
        node, showing = start, (Command, Wait, Store) if start.guard else (Command, Wait)
        while len(self._before[node]) == 1 and (node := self._before[node][0]) is not start:
            yield from [node] if len(node.next) == 1 else []
        node, met = start, {start}
        while len(node.next) == 1 and (node := node.next[0]) not in met and not isinstance(node.op, showing):
            met.add(node)
            yield from [node] if node.guard is start.guard else []
