"""The plain forms of a record's methods and properties."""

from dataclasses import replace

from structure import ir
from structure.comparison.equivalence.plain_forms.typed import Typed


class Members(Typed):
    def of(self, node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Attribute(owner, _, [_, *_], False):
                return self._of_a_known_class(node, self._type(owner))
            case ir.Call(line, ir.Attribute(owner, "dict", ()) as read, given) if self._is_a_model(owner):
                return ir.Call(line, replace(read, name="model_dump"), given)
        return None

    def _is_a_model(self, value: ir.Expr) -> bool:
        of = self._side.types.classes_of(self._type(value))
        is_pydantics = self._side.may_narrow("dict") and self._side.may_narrow("model_dump")
        is_own = any("model_dump" in each.methods for each in self._classes.values())
        return bool(of) and is_pydantics and not is_own and all("pydantic.BaseModel" in each.bases for each in of)

    def _of_a_known_class(self, read: ir.Attribute, of: ir.Type) -> ir.Attribute | None:
        """A record's method or property, where the first graph had to ask which class has it."""
        own = self._side.types.classes_of(of)
        family = [each for each in self._classes.values() if any(one.name in (each.name, *each.bases) for one in own)]
        names = {f"{each.name}.{read.name}" for each in family}
        kept = tuple(each for each in read.members if isinstance(each, ir.Function) and each.name in names)
        is_plain = all(each.form != "plain" and read.name not in (*each.declared, *each.fields) for each in family)
        is_the_one = len(kept) == len(names) == 1 and is_plain and self._side.may_narrow(read.name)
        return replace(read, members=kept, is_sure=True) if is_the_one else None
