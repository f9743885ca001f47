import pytest

from upgrade_check.check.secrets import masked

MASKED = {
    'URL = "postgresql://app:p@ss@db/shop"  # é': 'URL = "postgresql://app:***@db/shop"  # é',
    'HOOK = "https://example.com/x?access_token=abcdef123&n=1"': 'HOOK = "https://example.com/x?access_token=***&n=1"',
    'é, STRIPE_KEY = 1, "sk"': 'é, STRIPE_KEY = 1, "***"',
    'apiKey: str = f"sk-{n}"': 'apiKey: str = "***"',
    'Client(host="db", client_secret=b"x")': 'Client(host="db", client_secret="***")',
    'H = {"Authorization": "x", "Accept": "y"}': 'H = {"Authorization": "***", "Accept": "y"}',
    'X = os.getenv("DB_PASSWORD", "x")': 'X = os.getenv("DB_PASSWORD", "***")',
    'os.environ["TOKEN"] = "x"': 'os.environ["TOKEN"] = "***"',
    'def f(a, token="x", b="y"): ...': 'def f(a, token="***", b="y"): ...',
    'SECRET = """one\ntwo\n""" + tail': 'SECRET = "***"\n\n + tail',
    'MONKEY = "kept"\nMAX_TOKENS = 5': 'MONKEY = "kept"\nMAX_TOKENS = 5',
    "does not parse": "***",
}


@pytest.mark.parametrize(("source", "shown"), MASKED.items())
def test_what_a_diff_shows(source, shown):
    assert masked(source.split("\n")) == shown.split("\n")
