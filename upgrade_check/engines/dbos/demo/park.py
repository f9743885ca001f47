"""Starts three runs and leaves them in flight. Run beside shop.py, with the database's URL."""

import os
import sys
import time
from importlib import import_module

from dbos import DBOS, SetWorkflowID

if __name__ == "__main__":
    DBOS(
        config={
            "name": "shop",
            "system_database_url": sys.argv[1],
            "application_version": "v1",
            "log_level": "CRITICAL",
        }
    )
    shop = import_module("shop")
    DBOS.launch()
    for run_id, workflow, item in (
        ("order-1", shop.place_order, "lamp"),
        ("order-2", shop.place_order, "piano"),
        ("return-1", shop.return_item, "vase"),
    ):
        with SetWorkflowID(run_id):
            DBOS.start_workflow(workflow, item)
    shop.warehouse_called.wait()
    while any(len(DBOS.list_workflow_steps(each)) < 3 for each in ("order-1", "return-1")):
        time.sleep(0.05)
    os._exit(0)  # as a killed worker would, so the runs stay in flight
