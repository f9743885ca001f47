"""A small shop on Temporal."""

from datetime import timedelta

from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError

PATIENCE = timedelta(seconds=30)


@activity.defn
async def hold_stock(item: str, minutes: int) -> str:
    return f"hold-{item}"


@activity.defn
async def print_label(item: str) -> None:
    pass


@activity.defn
async def email_customer(item: str) -> None:
    raise ApplicationError("the mail server is down", next_retry_delay=timedelta(minutes=2))


@workflow.defn
class PlaceOrder:
    def __init__(self) -> None:
        self.approved = False

    @workflow.run
    async def run(self, item: str) -> str:
        if item == "piano":
            await workflow.sleep(timedelta(days=1))
        hold = await workflow.execute_activity(hold_stock, args=[item, 30], start_to_close_timeout=PATIENCE)
        await workflow.wait_condition(lambda: self.approved)
        return hold

    @workflow.signal
    def approve(self) -> None:
        self.approved = True


@workflow.defn
class ReturnItem:
    @workflow.run
    async def run(self, item: str) -> None:
        await workflow.execute_activity(print_label, item, start_to_close_timeout=PATIENCE)
        await workflow.execute_activity(email_customer, item, start_to_close_timeout=PATIENCE)
