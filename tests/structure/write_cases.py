"""Code in a file that no workflow imports, spelled in ways that a search of the text could miss.

Each row changes what its table's expression gives when 777 is changed.
"""

CFG = """
R = 1
H = {1: {}}
def f(): ...
class K:
    rate = 1
    table = {}
    def __init__(self, n=None):
        if n: type(self).rate = n
    @classmethod
    def use(cls, n): cls.rate = n
    @classmethod
    def current(cls): return cls.rate
    def enter(self, n): self.table[1] = n
def rebind(n): globals()["R"] = n
class Book:
    def enter(self, n): self.n = n
B = Book()
class Base:
    def __init_subclass__(cls): ...
"""

# Tried at the top of the file, in a function that the file calls, and in one that only a framework may call.
STATEMENTS = {
    "cfg.R": [
        "cfg.R = 777",
        "cfg.R=777",
        "cfg.R: int = 777",
        "cfg.R, other = 777, 1",
        "other,cfg.R=1,777",
        "(\n    other,\n    cfg.R,  # a (bracket\n) = 1, 777",
        "[other, *cfg.R] = 1, 777",
        "other = cfg.R = 777",
        "other: int = 1; cfg.R = 777",
        "cfg.R \\\n    = 777",
        "(cfg\n    .R) = 777",
        *(f"cfg.R {operator}= 777" for operator in ("+", "/", "//", "%", "**", "&", "^", "<<", ">>", "@")),
        "if cfg.f() == '#': cfg.R = 777",
        "if not cfg: pass\nelse: cfg.R = 777",
        "for cfg.R in [777]: pass",
        "for (other, cfg.R) in [(1, 777)]: pass",
        "with make(777) as cfg.R: pass",
        "with make(777) as (other, cfg.R): pass",
        "setattr(cfg, 'R', 777)",
        "setattr(\n    cfg,\n    'R',\n    777,\n)",
        "for name, value in {'R': 777}.items():\n    setattr(cfg, name, value)",
        "vars(cfg)['R'] = 777",
        "cfg.rebind(777)",
        "cfg.__dict__.update(R=777)",
        "alias = cfg\nalias.R = 777",
        "import app.cfg as alias\nalias.R = 777",
        "import app.cfg\napp.cfg.R = 777",
        "text = '''\n)\n'''\ncfg.R = 777",
    ],
    "cfg.H": [
        "cfg.H[\n    1\n] = 777",
        "cfg.H[']'] = 777",
        "cfg.H[1][2].attribute = 777",
        "del cfg.H[777]",
        "del (\n    other,\n    cfg.H[777],\n)",
        "other = cfg.H.setdefault(2, 777)",
        "print(cfg.H.setdefault(2, 777))",
        "print(f'{cfg.H.setdefault(2, 777)}')",
        "cfg.H[\n    1\n].update(rate=777)",
        "(\n    cfg.H\n    .update(rate=777)\n)",
        "cfg.H.setdefault(2, []).append(777)",
        "cfg.H.get(1).update(rate=777)",
        "cfg.H.get(1)['rate'] = 777",
        "cfg.H.__setitem__(2, 777)",
        "from app.cfg import H as alias\nalias[2] = 777",
        "from app.cfg import (\n    R,  # see f()\n    H,\n)\nH[2] = 777",
        "from app.cfg import(H)\nH[2] = 777",
        "alias = cfg.H\nalias[2] = 777",
        "alias: dict = cfg.H\nagain = alias\nagain.update(rate=777)",
        "for inner in cfg.H.values():\n    inner['rate'] = 777",
        "for _, inner in cfg.H.items():\n    inner.update(rate=777)",
        "if alias := cfg.H:\n    alias[2] = 777",
        "if cfg: alias = cfg.H; alias[2] = 777",
        "inner = cfg.H.get(1)\ninner['rate'] = 777",
        "inner = cfg.H[1]\ninner['rate'] = 777",
    ],
    "cfg.f()": ["alias = cfg\nalias.f = lambda: 777"],
    "cfg.K.rate": [
        "cfg.K.rate = 777",
        "alias = cfg.K\nalias.rate = 777",
        "from app.cfg import K as alias\nalias.rate = 777",
        "setattr(cfg.K, 'rate', 777)",
        "cfg.K.use(777)",
        "cfg.K(777)",
    ],
    "cfg.K.current()": ["cfg.K.use(777)"],
    "cfg.K.table": ["cfg.K().enter(777)"],
    "os.environ['RATE']": [
        "import os\nos.environ['RATE'] = '777'",
        "from os import environ as alias\nalias['RATE'] = '777'",
        "import os\nos.environ[\n    'RATE'\n] = '777'",
        "import os\nother = os.environ.setdefault('RATE', '777')",
        "import os\nif os:\n    if os:\n        os.environ['RATE'] = '777'",
        "import os\nos.environ |= {'RATE': '777'}",
    ],
    "os.path.join(x)": [
        "import os\nos.path.join = lambda _: 777",
        "import os\nsetattr(os.path, 'join', lambda _: 777)",
    ],
    "x / 3": [
        "from decimal import getcontext\ngetcontext().prec = 777",
        "from decimal import Context, setcontext\nsetcontext(Context(prec=777))",
        "import decimal\ncontext = decimal.getcontext()\ncontext.prec = 777",
    ],
}

SETS = "def go():\n    cfg.R = 777\n"
FILES = {
    "cfg.R": [
        "def go(): cfg.R = 777\ngo()",
        "alias = cfg\n#: app/third.py\nfrom app.other import alias\nalias.R = 777",
        "def hook():\n    print()\n    if go(777): pass\ndef go(n):\n    cfg.R = n",
        "if __name__ == '__main__':\n    for name in 'R':\n        setattr(cfg, name, 777)",
        "def go():\n\tcfg.R = 777\ngo()",
        SETS + "def main():\n    print(go())\nmain()",
        SETS + "def main():\n    if not go(): pass\nmain()",
        SETS + "def main():\n    return f'{1 + go()}'\nmain()",
        SETS + "def main():\n    return (go) ()\nmain()",
        SETS + "class A:\n    field: int = go()",
        SETS + "def other(default=go()): ...",
        SETS + "#: app/third.py\ndef main():\n    from app.other import go as alias\n    assert alias()\nmain()",
        SETS + "#: app/third.py\nfrom app import other\ndef main():\n    return [other.go()]\nmain()",
        "class A:\n    def go(self):\n        cfg.R = 777\n#: app/third.py\nfrom app import other\nother.A().go()",
    ],
    "cfg.H": [
        "class A:\n    field = cfg.H.setdefault(2, 777)",
        "from app.cfg import H as G\n#: app/third.py\nfrom app.other import G\ndef go():\n    G[2] = 777\ngo()",
        "from app.cfg import H\nH |= {2: 777}",
        "from app.cfg import *\ndef go():\n    H[2] = 777\ngo()",
    ],
    "cfg.K.rate": [
        "class A(cfg.K): ...\nA.rate = 777\nsetattr(cfg.K, 'r' + 'ate', A.rate)",
        "class A:\n    def __init__(self):\n        cfg.K.rate = 777\nA()",
    ],
    "os.getenv('RATE')": ["import os\ndef put(value):\n    os.environ['RATE'] = value\nput('777')"],
    "cfg.B.n": ["class A:\n    field = cfg.B.enter(777)", "text = f'{cfg.B.enter(777)}'"],
    "[each.rate for each in cfg.Base.__subclasses__()]": [
        f"{header}\n    rate = 777"
        for header in (
            "class A(cfg.Base):",
            "class A (cfg.Base):",
            "class A(  # type: ignore\n    cfg.Base,\n):",
            "Alias = cfg.Base\nclass A(Alias):",
        )
    ],
}
