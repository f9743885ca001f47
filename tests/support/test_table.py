import pytest

from tests.support.table import row


@pytest.mark.parametrize("expected", [{"gives": "review"}, {"gives": "migrate unchanged", "with_source": "pin"}])
def test_a_row_must_give_its_reasons(expected):
    with pytest.raises(AssertionError, match="must name"):
        row("vague", source="", **expected)
