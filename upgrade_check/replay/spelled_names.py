"""Which of a run's command names the application's code spells, as opposed to computing them from data."""

import re
from collections.abc import Iterable
from functools import cached_property

from structure.engines import TABLES
from upgrade_check.model.app import Loaded
from upgrade_check.model.observation import Observation
from upgrade_check.model.run import is_named_like_code
from upgrade_check.replay.first_party import FirstParty

WORD, QUOTED = re.compile(r"\w+"), re.compile(r"""(?=(["'])([^"'\n]{1,200})\1)""")


class SpelledNames:
    def __init__(self, first_party: FirstParty, loaded: Loaded, registered: Iterable[str]) -> None:
        self._first_party, self._table = first_party, TABLES[loaded.engine]
        self._known = {*loaded.workflows, *registered}

    @cached_property
    def _in_source(self) -> set[str]:
        texts = self._first_party.texts()
        quoted = {match[2] for text in texts for match in QUOTED.finditer(text)}
        return {"locals", "lambda", *quoted, *(word for text in texts for word in WORD.findall(text))}

    def _is_spelled(self, name: str) -> bool:
        if name in self._known:
            return True
        own = name.removeprefix(self._table.patch_prefix)
        if own == name and name.startswith(f"{self._table.title}."):
            return True
        return own in self._in_source or (is_named_like_code(own) and self._in_source.issuperset(WORD.findall(own)))

    def computed_in(self, observation: Observation) -> set[str]:
        commands = {(each.kind, each.key) for each in observation.emitted}
        commands |= {("patch", name) for name in observation.patches}  # one that answers False issues nothing
        issued = {key for _, key in commands if key and not self._is_spelled(key)}
        # A recorded name that this build lacks is most often an earlier build's.
        recorded = {
            each.key
            for each in observation.recorded
            if each.key and (each.kind, each.key) not in commands and not self._is_spelled(each.key)
            if issued or each.kind == "signal" or not (is_named_like_code(each.key) or each.kind == "patch")
        }
        departing = {name for each in observation.problems for name in each.commands[1:] if not self._is_spelled(name)}
        return issued | recorded | (departing - {each.kind for each in observation.emitted})
