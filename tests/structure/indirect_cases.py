"""Indirect ways for a number to reach a workflow. Changing 777 must change it.

Each row is what stands above the workflow, what it returns, and any further files.
"""

SETS = "#: app/cfg.py\n{}\n#: app/other.py\nfrom app import cfg\n{}"
HANDLERS = "#: app/cfg.py\nH = {}\n#: app/h777.py\nfrom app.cfg import H\nH[0] = 1"
ORDER = "class Order:\n    "

ROWS = {
    "single dispatch": ("import functools\n@functools.singledispatch\ndef f(v): ...\n@f.register\ndef _(v: int): return 777", "f(x)"),
    "a module's __getattr__": ("from app.cfg import RATE", "RATE", "#: app/cfg.py\ndef __getattr__(name): return 777"),
    "a method of what a module's __getattr__ makes": ("from app.cfg import RATE", "RATE.bit_length()", "#: app/cfg.py\ndef __getattr__(name): return 777"),
    "a private name in __all__": ("from app.cfg import *", "_f()", "#: app/cfg.py\n__all__ = ['_f']\ndef _f(): return 777"),
    "a patched function": ("from app import cfg", "cfg.f()", SETS.format("def f(): ...", "cfg.f = lambda: 777")),
    "an attribute that another module adds": ("from app import cfg", "cfg.RATE", SETS.format("", "cfg.RATE = 777")),
    "a name that only globals() binds": ("globals()['RATE'] = 777", "RATE"),
    "a name that globals() binds again": ("RATE = 1\nglobals().update(RATE=777)", "RATE"),
    "a patched builtin": ("import builtins\nbuiltins.RATE = 777", "RATE"),
    "a default for the environment": ("import os\nos.environ.setdefault('RATE', '777')\nRATE = os.environ['RATE']", "RATE"),
    "a write to the environment": ("import os", "os.getenv('RATE')", "#: app/cfg.py\nfrom os import environ\nenviron['RATE'] = '777'"),
    "decimal's context": ("", "x / 3", "#: app/cfg.py\nimport decimal\ndecimal.getcontext().prec = 777"),
    "a start-up hook": ("from web import api\nS = {}\n@api.on_event('startup')\ndef load():\n    S['rate'] = 777", "S['rate']"),
    "a global that a hook binds in a test": ("S = 777\ndef load():\n    global S\n    if S := 1: pass", "S"),
    "a write through an alias": ("A = {}\nB = A\nB[0] = 777", "A[0]"),
    "a write in a loop": ("A = {}\nB = {}\nfor each in (A, B):\n    each[0] = 777", "A[0]"),
    "a write by a callee": ("A = {}\ndef fill(to): to[0] = 777\nDONE = fill(A)", "A[0]"),
    "a write by a constructor": ("A = []\nclass Filler:\n    def __init__(self, to): to.append(777)\nF = Filler(A)", "A"),
    "a metaclass": ("class Meta(type):\n    def __call__(cls): return 777\nclass A(metaclass=Meta): ...", "A()"),
    "a descriptor": ("class Rate:\n    def __get__(self, *_): return 777\nclass A:\n    rate = Rate()", "A().rate"),
    "a docstring that is read": ("def tool():\n    '777'", "tool.__doc__"),
    "annotations that are read": ("import typing\nclass A:\n    size: typing.Literal[777]", "typing.get_type_hints(A)"),
    "a lambda in annotations that are read": ("import typing\nclass A:\n    size: typing.Annotated[int, lambda: 777]\n@typing.final\nclass B(A):\n    other: typing.Annotated[int, lambda: 777]", "typing.get_type_hints(B)"),
    "a class's __dict__": (ORDER + "def total(self): return 777", "Order.__dict__[x](None)"),
    "vars of a class": (ORDER + "def total(self): return 777", "vars(Order)[x](None)"),
    "__getattribute__": (ORDER + "def total(self): return 777", "Order().__getattribute__(x)()"),
    "a property of an untyped input": (ORDER + "@property\n    def total(self): return 777", "x.total"),
    "an attribute of what a caller passes": (ORDER + "rate = 777", "x.rate", "def go():\n    order = Order()\n    DBOS.start_workflow(flow, order)"),
    "a method of a message": (ORDER + "def total(self): return 777", "DBOS.recv('a').total()"),
    "an operator of what a sender sends": (ORDER + "def __neg__(self): return 777", "-DBOS.recv('a')", "def go(run): DBOS.send(run, Order(), 'a')"),
    "which registering module is imported": ("from app.cfg import H\nimport app.h777", "H[0]", HANDLERS),
    "a file that a library reads": ("import omegaconf\nC = omegaconf.load('app/c.yaml')", "C", "#: app/c.yaml\nrate: 777"),
    "a file by a computed name": ("import os\nC = open(os.environ['STAGE'] + '.json').read()", "C", "#: prod.json\n777"),
}  # fmt: skip
