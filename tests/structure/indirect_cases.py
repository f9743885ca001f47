"""Indirect ways for a number to reach a workflow. Changing 777 must change it."""

from tests.support.table import block


def way(*, above="", returns, files=""):
    """What stands above the workflow, what it returns, and the text that follows it, with any further files."""
    return block(above), returns, block(files)


ROWS = {
    "single dispatch": way(
        above="""
            import functools
            @functools.singledispatch
            def f(v): ...
            @f.register
            def _(v: int): return 777
        """,
        returns="f(x)",
    ),
    "a module's __getattr__": way(
        above="from app.cfg import RATE",
        returns="RATE",
        files="""
            #: app/cfg.py
            def __getattr__(name): return 777
        """,
    ),
    "a method of what a module's __getattr__ makes": way(
        above="from app.cfg import RATE",
        returns="RATE.bit_length()",
        files="""
            #: app/cfg.py
            def __getattr__(name): return 777
        """,
    ),
    "a private name in __all__": way(
        above="from app.cfg import *",
        returns="_f()",
        files="""
            #: app/cfg.py
            __all__ = ['_f']
            def _f(): return 777
        """,
    ),
    "a patched function": way(
        above="from app import cfg",
        returns="cfg.f()",
        files="""
            #: app/cfg.py
            def f(): ...
            #: app/other.py
            from app import cfg
            cfg.f = lambda: 777
        """,
    ),
    "an attribute that another module adds": way(
        above="from app import cfg",
        returns="cfg.RATE",
        files="""
            #: app/cfg.py

            #: app/other.py
            from app import cfg
            cfg.RATE = 777
        """,
    ),
    "a name that only globals() binds": way(above="globals()['RATE'] = 777", returns="RATE"),
    "a name that globals() binds again": way(
        above="""
            RATE = 1
            globals().update(RATE=777)
        """,
        returns="RATE",
    ),
    "a patched builtin": way(
        above="""
            import builtins
            builtins.RATE = 777
        """,
        returns="RATE",
    ),
    "a default for the environment": way(
        above="""
            import os
            os.environ.setdefault('RATE', '777')
            RATE = os.environ['RATE']
        """,
        returns="RATE",
    ),
    "a write to the environment": way(
        above="import os",
        returns="os.getenv('RATE')",
        files="""
            #: app/cfg.py
            from os import environ
            environ['RATE'] = '777'
        """,
    ),
    "decimal's context": way(
        returns="x / 3",
        files="""
            #: app/cfg.py
            import decimal
            decimal.getcontext().prec = 777
        """,
    ),
    "a start-up hook": way(
        above="""
            from web import api
            S = {}
            @api.on_event('startup')
            def load():
                S['rate'] = 777
        """,
        returns="S['rate']",
    ),
    "a global that a hook binds in a test": way(
        above="""
            S = 777
            def load():
                global S
                if S := 1: pass
        """,
        returns="S",
    ),
    "a write through an alias": way(
        above="""
            A = {}
            B = A
            B[0] = 777
        """,
        returns="A[0]",
    ),
    "a write in a loop": way(
        above="""
            A = {}
            B = {}
            for each in (A, B):
                each[0] = 777
        """,
        returns="A[0]",
    ),
    "a write by a callee": way(
        above="""
            A = {}
            def fill(to): to[0] = 777
            DONE = fill(A)
        """,
        returns="A[0]",
    ),
    "a write by a constructor": way(
        above="""
            A = []
            class Filler:
                def __init__(self, to): to.append(777)
            F = Filler(A)
        """,
        returns="A",
    ),
    "a metaclass": way(
        above="""
            class Meta(type):
                def __call__(cls): return 777
            class A(metaclass=Meta): ...
        """,
        returns="A()",
    ),
    "a descriptor": way(
        above="""
            class Rate:
                def __get__(self, *_): return 777
            class A:
                rate = Rate()
        """,
        returns="A().rate",
    ),
    "a docstring that is read": way(
        above="""
            def tool():
                '777'
        """,
        returns="tool.__doc__",
    ),
    "annotations that are read": way(
        above="""
            import typing
            class A:
                size: typing.Literal[777]
        """,
        returns="typing.get_type_hints(A)",
    ),
    "a lambda in annotations that are read": way(
        above="""
            import typing
            class A:
                size: typing.Annotated[int, lambda: 777]
            @typing.final
            class B(A):
                other: typing.Annotated[int, lambda: 777]
        """,
        returns="typing.get_type_hints(B)",
    ),
    "a class's __dict__": way(
        above="""
            class Order:
                def total(self): return 777
        """,
        returns="Order.__dict__[x](None)",
    ),
    "vars of a class": way(
        above="""
            class Order:
                def total(self): return 777
        """,
        returns="vars(Order)[x](None)",
    ),
    "__getattribute__": way(
        above="""
            class Order:
                def total(self): return 777
        """,
        returns="Order().__getattribute__(x)()",
    ),
    "a property of an untyped input": way(
        above="""
            class Order:
                @property
                def total(self): return 777
        """,
        returns="x.total",
    ),
    "an attribute of what a caller passes": way(
        above="""
            class Order:
                rate = 777
        """,
        returns="x.rate",
        files="""
            def go():
                order = Order()
                DBOS.start_workflow(flow, order)
        """,
    ),
    "a method of a message": way(
        above="""
            class Order:
                def total(self): return 777
        """,
        returns="DBOS.recv('a').total()",
    ),
    "an operator of what a sender sends": way(
        above="""
            class Order:
                def __neg__(self): return 777
        """,
        returns="-DBOS.recv('a')",
        files="def go(run): DBOS.send(run, Order(), 'a')",
    ),
    "which registering module is imported": way(
        above="""
            from app.cfg import H
            import app.h777
        """,
        returns="H[0]",
        files="""
            #: app/cfg.py
            H = {}
            #: app/h777.py
            from app.cfg import H
            H[0] = 1
        """,
    ),
    "a file that a library reads": way(
        above="""
            import omegaconf
            C = omegaconf.load('app/c.yaml')
        """,
        returns="C",
        files="""
            #: app/c.yaml
            rate: 777
        """,
    ),
    "a text file at the top, by a name from data": way(
        above="",
        returns="open(x).read()",
        files="""
            #: duty.txt
            777
        """,
    ),
    "a file by an f-string, beside one that is spelled out": way(
        above="""
            def rate(x): return open('rates/base.json').read() + open(f'rates/{x}.json').read()
        """,
        returns="rate(x)",
        files="""
            #: rates/base.json
            1
            #: rates/gold.json
            777
        """,
    ),
    "a file by a computed name": way(
        above="""
            import os
            C = open(os.environ['STAGE'] + '.json').read()
        """,
        returns="C",
        files="""
            #: prod.json
            777
        """,
    ),
}
