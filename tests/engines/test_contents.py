"""Both engines' workers rest on this to keep one run's module state from the next."""

import pytest

from upgrade_check.replay.contents import Contents

EDITS = {
    "an item moves to the next list": "used.append(free.pop())",
    "a key is renamed": "turn['b'] = turn.pop('a')",
    "a value is replaced by an equal one": "turn['a'] = 1",
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_is_noticed(edit):
    names = {"free": ["slot"], "used": [], "turn": {"a": True}}
    contents = Contents(list(names.values()))
    assert not contents.have_changed()
    exec(EDITS[edit], {}, names)
    assert contents.have_changed()
