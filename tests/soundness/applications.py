"""The package around a generated workflow: what a factory wires at start-up, and what is read or imported later."""

from dataclasses import dataclass, field
from textwrap import dedent

from tests.soundness.programs import indented


@dataclass
class Wire:
    """One way for a number to reach a workflow. In every text, `?` is a random digit and `PKG` the package."""

    module: str  # which the workflow imports
    value: str  # the expression that it reads
    files: dict
    start_up: list = field(default_factory=list)  # statements of the factory, any of which can be left out


def _setting(random):
    return Wire(
        "settings",
        "settings.current.rate",
        {
            "settings.py": """
                class Settings:
                    rate, unused = ?, ?
                current = Settings()
                def adjust(target, rate):
                    target.rate = rate + ?
            """
        },
        [
            random.choice(
                [
                    "settings.current.rate = ?",
                    "settings.adjust(settings.current, ?)",
                    "vars(settings.current).update(rate=?)",
                    "setattr(settings.Settings, 'ra' + 'te', ?)",
                ]
            )
        ],
    )


def _cached_setting(random):
    source = """
        import functools
        @functools.cache
        def get():
            return {"limit": ?}
    """
    return Wire("cached", "cached.get()['limit']", {"cached.py": source}, ["cached.get()['limit'] = ?"])


def _record_of_settings(random):
    head = random.choice(["@dataclasses.dataclass\nclass Terms:", "class Terms(pydantic.BaseModel):"])
    holder, made = random.choice(
        [("now", "now = Terms()"), ("get()", "@functools.cache\ndef get() -> Terms:\n    return Terms()")]
    )
    source = f"import dataclasses, functools, pydantic\n{head}\n    fee: int = ?\n    pages: int = ?\n{made}\n"
    held = f"terms.{holder}"
    value = random.choice([*[f"{held}.fee"] * 3, f"sum(vars({held}).values())", f"getattr({held}, 'pa' + 'ges')"])
    start_up = random.choice([f"{held}.pages", f"{held}.fee = {held}.pages", f"vars({held}).update(pages=?)"])
    return Wire("terms", value, {"terms.py": source}, [start_up])


def _module_value(random):
    return Wire("limits", "limits.CAP", {"limits.py": "CAP = ?\nOTHER = ?\n"}, ["setattr(limits, 'CAP', ?)"])


def _container(random):
    files = {
        "container.py": """
            _parts = {"fee": abs}
            def provide(name, part):
                _parts[name] = part
            def get(name):
                return _parts[name]
        """,
        "fees.py": """
            def flat(amount, extra=?):
                return amount + extra * ?
            def scaled(factor):
                return lambda amount: amount * factor + ?
            class Tiered:
                def __init__(self, step):
                    self.step = step
                def charge(self, amount):
                    return amount + self.step * ?
        """,
    }
    part = random.choice(
        ["fees.flat", "functools.partial(fees.flat, extra=?)", "fees.scaled(?)", "fees.Tiered(?).charge", "lambda n: ?"]
    )
    return Wire("container", "container.get('fee')(x)", files, [f"container.provide('fee', {part})"])


def _plugins(random):
    by_decorator = random.random() < 0.5
    found = "RULES" if by_decorator else "[each().apply for each in Rule.__subclasses__()]"
    registry = f"""
        RULES = []
        class Rule:
            pass
        def rule(function):
            RULES.append(function)
            return function
        def apply_all(n):
            for each in {found}:
                n = each(n)
            return n
    """
    plugin = (
        "from PKG.registry import rule\n@rule\ndef apply(n):\n    return n {} ?\n"
        if by_decorator
        else "from PKG.registry import Rule\nclass Own(Rule):\n    def apply(self, n):\n        return n {} ?\n"
    )
    files = {"registry.py": registry, "ext/more.py": plugin.format("+"), "ext/times.py": plugin.format("*")}
    loading = random.choice(["import PKG.ext.{}", "importlib.import_module('PKG.ext.{}')"])
    return Wire("registry", "registry.apply_all(2)", files, [loading.format(each) for each in ("more", "times")])


def _file_at_start_up(random):
    name = random.choice(["conf/prices.json", "prices", "etc/prices.conf", "tests/prices.md"])
    update = random.choice(["prices.TABLE.update", "functools.partial(dict.update, prices.TABLE)"])
    reading = f"{update}(json.loads((Path(__file__).parent / {name!r}).read_text()))"
    files = {"prices.py": "TABLE = {'base': ?}\n", name: '{"base": ?, "spare": ?}\n'}
    return Wire("prices", "prices.TABLE['base']", files, [reading])


def _file_ahead(random):
    name = random.choice(["texts/fee.txt", "fee.tpl", "docs/fee"])
    path = random.choice([repr(name), f"({name[:-2]!r} + ending)", "NAMES[0]"])
    source = f"""
        from pathlib import Path
        HERE, NAMES = Path(__file__).parent, [{name!r}]
        def fee(ending={name[-2:]!r}):
            return int((HERE / {path}).read_text())
    """
    return Wire("texts", "texts.fee()", {"texts.py": source, name: "?\n"})


def _file_behind_a_reader(random):
    reader = random.choice(["{}.read_text", "functools.partial(linecache.getline, str({}), 1)"])
    path = "(Path(__file__).parent / 'wording' / 'rate')"
    files = {"readers.py": "ALL = [lambda: '?']\ndef rate():\n    return int(ALL[-1]())\n", "wording/rate": "?\n"}
    return Wire("readers", "readers.rate()", files, [f"vars(readers)['ALL'].append({reader.format(path)})"])


def _imported_name(random):
    source = "import typing\nfrom fractions import Fraction\ndef half():\n    return int(Fraction(8 + ?) / 2)\n"
    return Wire("exact", "exact.half()", {"exact.py": source})


def _lazy_import(random):
    importing = random.choice(
        [
            "from PKG.extra import bonus",
            "bonus = importlib.import_module('PKG.' + NAME).bonus",
            "bonus = pkgutil.resolve_name('PKG.extra:bonus')",
        ]
    )
    source = f"import importlib, pkgutil\nNAME = 'extra'\ndef get():\n    {importing}\n    return bonus(?)\n"
    return Wire("lazy", "lazy.get()", {"lazy.py": source, "extra.py": "BASE = ?\ndef bonus(n):\n    return n + BASE\n"})


def _docstring(random):
    source = '''
        import inspect
        def refund():
            """Refunds up to ? dollars"""
        TOOLS = [refund]
        def most():
            return sum(int(inspect.getdoc(each).split()[3]) for each in TOOLS)
    '''
    return Wire("tools", "tools.most()", {"tools.py": source})


def _environment(random):
    source = "import os\ndef level():\n    return int(os.environ.get('LEVEL_OF_PKG'.upper(), ?))\n"
    return Wire("env", "env.level()", {"env.py": source}, ["os.environ['LEVEL_OF_PKG'.upper()] = '?'"])


WIRES = [
    *(_setting, _cached_setting, _record_of_settings, _module_value, _container, _plugins),
    *(_file_at_start_up, _file_ahead, _file_behind_a_reader, _imported_name, _lazy_import, _docstring, _environment),
]
UNUSED = {"README.md": "Version ?\n", "report.py": "def total():\n    return ?\n"}


class Application:
    def __init__(self, package, random, kinds):
        wires = [each(random) for each in random.sample(kinds, min(len(kinds), random.randint(2, 4)))]
        self.values = [each.value for each in wires]
        self.imports = f"from {package} import {', '.join(each.module for each in wires)}\n"
        statements = [statement for each in wires for statement in each.start_up]
        used = sorted({each.module for each in wires if each.start_up} | {"fees"} & _words(statements))
        factory = [
            "import functools, importlib, json, linecache, os",
            "from pathlib import Path",
            *(f"from PKG import {each}" for each in used),
            "def create():",
            *indented([*statements, "pass"]),
        ]
        files = {name: text for each in wires for name, text in each.files.items()} | UNUSED
        files |= {"factory.py": "\n".join(factory) + "\n", "main.py": "from PKG.factory import create\ncreate()\n"}
        self.files = {f"{package}/__init__.py": ""} | {
            f"{package}/{name}": _filled(dedent(text).lstrip("\n"), package, random) for name, text in files.items()
        }


def _words(statements):
    return {word for each in statements for word in each.replace("(", " ").replace(".", " ").split()}


def _filled(text, package, random):
    return "".join(str(random.randrange(1, 5)) if each == "?" else each for each in text).replace("PKG", package)
