"""Starts three runs and leaves them in flight. Run beside shop.py, with the server's address and a task queue."""

import asyncio
import logging
import sys
from datetime import timedelta
from importlib import import_module

from temporalio.client import Client
from temporalio.worker import Worker

# Each with the length of its history once it is at rest.
RUNS = (
    ("order-1", "PlaceOrder", "lamp", 10),
    ("order-2", "PlaceOrder", "piano", 5),
    ("return-1", "ReturnItem", "vase", 11),
)


async def park(address: str, queue: str) -> None:
    shop, client = import_module("shop"), await Client.connect(address)
    async with Worker(
        client,
        task_queue=queue,
        workflows=[shop.PlaceOrder, shop.ReturnItem],
        activities=[shop.hold_stock, shop.print_label, shop.email_customer],
    ):
        for run_id, name, item, length in RUNS:
            # The timeout clears them from a server that outlives the demo.
            handle = await client.start_workflow(
                name, item, id=f"{run_id}-{queue[-4:]}", task_queue=queue, execution_timeout=timedelta(hours=1)
            )
            while len((await handle.fetch_history()).events) < length:
                await asyncio.sleep(0.05)
    while (await client.count_workflows(f"TaskQueue = '{queue}'")).count < len(RUNS):
        await asyncio.sleep(0.05)


if __name__ == "__main__":
    logging.disable()  # one activity fails on purpose, to keep its run open
    asyncio.run(park(*sys.argv[1:]))
