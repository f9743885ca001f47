"""The worker of the shop in the walk-through for Temporal."""

import asyncio
import os

import shop
from temporalio.client import Client
from temporalio.worker import Worker


async def main():
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    worker = Worker(
        client,
        task_queue="shop",
        workflows=[shop.PlaceOrder, shop.ReturnItem],
        activities=[shop.hold_stock, shop.print_label, shop.email_customer],
    )
    await worker.run()


if __name__ == "__main__":
    asyncio.run(main())
