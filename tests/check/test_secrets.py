import pytest

from upgrade_check.changes.secrets import masked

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


# Made up, and joined here so that no scanner takes this file for a leak.
RANDOM = "q8Zr2LmX" + "v9Tb4KpW7sYd"
FORMS = {
    "a private key": ('X = """-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----"""', "shortend"),
    "a token as a URL's user": ('X = "https://SECRET@example.com/a.git"', "plainword"),
    "a token in a URL's path": ('X = "https://example.com/hooks/SECRET"', RANDOM),
    "a token in a query": ('X = "https://example.com/?a=1&auth=SECRET"', "plainword"),
    "a connection string": ('X = "Server=db;Uid=app;Pwd=SECRET;"', "tiger"),
    "libpq's form": ('X = "host=db password=SECRET"', "tiger"),
    "a number": ("DB_PASSWORD = SECRET", "918273"),
    "JSON in a string": ("""X = '{"user": "app", "password": "SECRET"}'""", "two words"),
    "JSON with escapes": ('X = "{\\"password\\": \\"SECRET\\"}"', "tiger"),
    "a header": ('X = ["Basic SECRET"]', "YXBwOnRpZ2Vy"),
    "a comment": ("x = 1  # the old one was SECRET", RANDOM),
    "a known form": ('x("SECRET")', "AKIA" + "ABCDEFGHIJKLMNOP"),
    "hexadecimal": ('X = "SECRET"', "9f86d081884c7d659a2feaa0c55ad015"),
    "an f-string": ('X = f"{host}/SECRET"', RANDOM),
    "symbols": ('X = ("admin", "SECRET")', "S3cr3t!pw9"),
    "consonants": ('X = "SECRET"', "qzvkxjwpmtrbhgnd"),
    "a long number": ("X = SECRET", "0x9f86d081884c7d659a2feaa0c55ad015"),
    "a list of arguments": ('X = ["--password", "SECRET"]', "tiger"),
    "a command line": ('X = "load --password SECRET -pSECRET"', "tiger"),
    "markup": ('X = "<password>SECRET</password>"', "tiger"),
    "SQL": ("""X = "CREATE USER app WITH PASSWORD 'SECRET'" """, "tiger"),
    "prose": ("x = 1  # the password was SECRET", "tiger"),
    "a URL that is not escaped": ('X = "postgresql://app:a@b/SECRET@db/x"', "tiger"),
    "Oracle's form": ('X = "scott/SECRET@db:1521/orcl"', "tiger"),
    "a cookie": ('X = {"Cookie": "id=SECRET"}', "tiger"),
}


@pytest.mark.parametrize(("source", "secret"), FORMS.values(), ids=FORMS)
def test_a_secret_is_hidden_whatever_its_name(source, secret):
    shown = masked(f"kept = 1\n{source.replace('SECRET', secret)}".split("\n"))
    assert shown[0] == "kept = 1" and secret not in "".join(shown)


@pytest.mark.parametrize(
    "source",
    [
        'X = "templates/order_confirmation_v2.html"',
        'X = "GroupBookingWorkflow"',
        "f(key=len)",
        'X = "2026-01-31T10:00"',
    ],
)
def test_ordinary_code_is_shown(source):
    assert masked([source]) == [source]
