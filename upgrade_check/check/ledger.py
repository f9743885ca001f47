"""Keeps the judged runs until the report. Runs that were judged alike share one result, so memory stays flat."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, replace
from operator import attrgetter

from structure.common.hashing import digest
from upgrade_check.changes.causes import EXAMPLES
from upgrade_check.check.judge import Judged
from upgrade_check.model.compact import compact
from upgrade_check.model.packed import Packed
from upgrade_check.model.report import Identity, RunResult


class Ledger:
    """The later stages add to a shared result for all its runs at once. It has no id, so it can name none.

    A run gets a result of its own if anything goes by its id: a parent, a child, an example, or one that is `named`.
    """

    def __init__(self, judged: Iterable[Judged], named: Iterable[str]) -> None:
        self._numbers, self._kinds = dict[object, int](), list[Judged]()
        rows = Packed(map(self._row, judged), lambda row: row[0].order)
        singled_out = {*named, *(child for each in self._kinds for child in each.result.open_children or ())}
        self.identities = Packed((each for each, _ in rows), attrgetter("order"))
        self.results: list[RunResult] = []  # one for each run, in the order of `identities`
        self.distinct: list[Judged] = []
        met, shared = Counter[int](), set[int]()
        for identity, number in rows:
            one = self._kinds[number]
            met[number] += 1
            if met[number] <= EXAMPLES or identity.execution_id in singled_out or one.result.open_children:
                self.distinct.append(one := replace(one, result=compact(one.result.under(identity))))
            elif number not in shared:
                shared.add(number)
                self.distinct.append(one)
            self.results.append(one.result)

    def _row(self, judged: Judged) -> tuple[Identity, int]:
        nobody = Identity("", judged.result.shard, None, 0, None)
        others = (getattr(judged, each.name) for each in fields(judged) if each.name != "result")
        kind = digest(vars(judged.result) | nobody._asdict()), *others
        if (number := self._numbers.setdefault(kind, len(self._kinds))) == len(self._kinds):
            self._kinds.append(replace(judged, result=compact(judged.result.under(nobody))))
        return judged.result.identity, number
