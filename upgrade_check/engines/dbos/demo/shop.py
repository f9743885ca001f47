"""A small shop on DBOS."""

import threading

from dbos import DBOS

warehouse_called = threading.Event()


@DBOS.step()
def hold_stock(item: str, minutes: int) -> str:
    if item == "piano":
        warehouse_called.set()
        threading.Event().wait()  # the warehouse never answers
    return f"hold-{item}"


@DBOS.step()
def charge_card(item: str) -> str:
    return f"receipt-{item}"


@DBOS.step()
def book_courier(hold: str) -> str:
    return f"parcel-{hold}"


@DBOS.step()
def print_label(item: str) -> str:
    return f"label-{item}"


@DBOS.step()
def email_customer(item: str) -> None:
    pass


@DBOS.workflow()
def place_order(item: str) -> str:
    hold = hold_stock(item, 30)
    charge_card(item)
    DBOS.recv("approval", timeout_seconds=3600)
    return book_courier(hold)


@DBOS.workflow()
def return_item(item: str) -> None:
    print_label(item)
    email_customer(item)
    DBOS.recv("arrived", timeout_seconds=3600)
