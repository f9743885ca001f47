"""A run for each feature of DBOS, parked after it has passed an argument that the candidate changes."""

import dbos

from tests.support.behind import behind

ROWS = [
    behind(
        "configured_instance",
        source="""
            @DBOS.dbos_class("NAME")
            class Shop(dbos.DBOSConfiguredInstance):
                def __init__(self, region):
                    self.region = region
                    super().__init__(region)

                @DBOS.step(name="NAME_step")
                def look_up(self):
                    return self.region

                @flow
                def order(self):
                    b("v1")
                    stop(self.look_up())
                    return self.region

            main = Shop("eu").order
        """,
    ),
    behind(
        "class_method",
        source="""
            @DBOS.dbos_class("NAME")
            class Shop:
                FEE = 3

                @staticmethod
                @DBOS.step(name="NAME_step")
                def price():
                    return 1

                @classmethod
                @flow
                def order(cls):
                    b("v1")
                    stop(cls.price())
                    return cls.FEE

            main = Shop.order
        """,
    ),
    behind(
        "datasource",
        source="""
            source = dbos.SQLAlchemyDatasource.create("sqlite:///../NAME.sqlite")

            @source.transaction(name="NAME_step")
            def count():
                return source.sql_session().execute(sa.text("SELECT 1")).scalar()

            @flow
            def main():
                b("v1")
                stop(count(), source.run_tx_step({"name": "inline"}, lambda: 2))
                return count()
        """,
    ),
    behind(
        "at_a_transaction",
        source="""
            source = dbos.SQLAlchemyDatasource.create("sqlite:///../NAME.sqlite")

            @source.transaction(name="NAME_step")
            def count(amount):
                return stop()

            @flow
            def main():
                return count(b("v1"))
        """,
    ),
    behind(
        "child_options",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                return 1

            @flow
            def main():
                b("v1")
                with dbos.SetWorkflowID(f"{DBOS.workflow_id}-own"), dbos.SetWorkflowTimeout(3600):
                    handle = DBOS.start_workflow(child)
                with dbos.SetEnqueueOptions(deduplication_id=DBOS.workflow_id):
                    queued = DBOS.enqueue_workflow("orders", child)
                with dbos.SetWorkflowTimeout(60):
                    stop(handle.get_result(), queued.get_result())
                    return child(), handle.get_result()
        """,
    ),
    behind(
        "management",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                return 1

            @flow
            def main():
                b("v1")
                handle = DBOS.start_workflow(child)
                handle.get_result()
                DBOS.retrieve_workflow(handle.workflow_id).get_result()
                DBOS.list_workflow_steps(handle.workflow_id)
                DBOS.get_all_events(handle.workflow_id)
                DBOS.cancel_workflow(handle.workflow_id)
                DBOS.send_bulk([dbos.SendMessage(handle.workflow_id, SECRET)])
                DBOS.fork_workflow(handle.workflow_id, 1).get_result()
                status = handle.get_status()
                stop()
                return status.status
        """,
    ),
    behind(
        "debounced_child",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child(value):
                return value

            debouncer = dbos.Debouncer.create(child)

            @flow
            def main():
                b("v1")
                handle = debouncer.debounce("key", 0.01, 1)
                stop(handle.get_result())
                debouncer.debounce("key", 0.01, 2)
        """,
    ),
    behind(
        "timeouts_passed",
        source="""
            @flow
            def main():
                b("v1")
                missing = DBOS.recv("late", 0.01), DBOS.get_event("nobody", "late", 0.01), DBOS.recv("late", 0)
                DBOS.sleep(0)
                stop()
                return missing
        """,
    ),
    behind(
        "retries_exhausted",
        source="""
            @DBOS.step(name="NAME_step", retries_allowed=True, max_attempts=2, interval_seconds=0.01)
            def flaky():
                raise KeyError(SECRET)

            @flow
            def main():
                b("v1")
                try:
                    flaky()
                except dbos.error.DBOSMaxStepRetriesExceeded as error:
                    stop()
                    return error.max_retries
        """,
    ),
    behind(
        "failed_child",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                raise KeyError(SECRET)

            @flow
            def main():
                b("v1")
                try:
                    child()
                except KeyError:
                    stop()
                    raise
        """,
    ),
    behind(
        "portable_and_validated",
        source="""
            class Order(BaseModel):
                size: int

            @DBOS.workflow(
                name="NAME",
                serialization_type=dbos.WorkflowSerializationFormat.PORTABLE,
                validate_args=dbos.pydantic_args_validator,
            )
            def main(order: Order):
                b("v1")
                stop()
                return order.size
        """,
        args="{'size': 1}",
    ),
    behind(
        "roles_and_spans",
        source="""
            @DBOS.required_roles(["clerk"])
            @DBOS.workflow(name="NAME_child")
            def child():
                b("v1")
                stop()
                return DBOS.authenticated_user

            @flow
            def main():
                b("v1")
                DBOS.logger.info("begun")
                with dbos.DBOSContextSetAuth("user", ["clerk"]):
                    DBOS.start_workflow(child)
                stop()
        """,
    ),
    behind(
        "mixed_colours",
        source="""
            @flow
            async def main():
                await b_async("v1")
                first = await asyncio.to_thread(a)
                await stop_async(first)
                return await DBOS.run_step_async(None, lambda: first)
        """,
    ),
    behind(
        "task_group",
        source="""
            @flow
            async def main():
                await b_async("v1")
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(a_async()), group.create_task(stop_async())]
                return [each.result() for each in tasks]
        """,
    ),
    behind(
        "limited_fan_out",
        source="""
            @flow
            async def main():
                await b_async("v1")
                turns = asyncio.Semaphore(1)

                async def one(step):
                    async with turns:
                        return await step()

                return await asyncio.gather(one(a_async), one(stop_async), one(b_async))
        """,
    ),
    behind(
        "with_a_deadline",
        source="""
            @flow
            async def main():
                await b_async("v1")
                async with asyncio.timeout(3600):
                    await asyncio.wait_for(stop_async(), 3600)
        """,
    ),
    behind(
        "waits_async",
        source="""
            @flow
            async def main():
                await b_async("v1")
                return await DBOS.recv_async("approval", 3600)
        """,
    ),
    behind(
        "awaits_an_event",
        source="""
            @flow
            def main():
                b("v1")
                return DBOS.get_event("nobody", "ready", 3600)
        """,
    ),
    behind(
        "awaits_a_child_async",
        source="""
            @DBOS.workflow(name="NAME_child")
            async def child():
                await stop_async()

            @flow
            async def main():
                await b_async("v1")
                handles = [await DBOS.start_workflow_async(child) for _ in range(2)]
                return [await each.get_result() for each in handles]
        """,
    ),
    behind(
        "first_of_several",
        source="""
            @DBOS.workflow(name="NAME_child")
            def child():
                stop()

            @flow
            def main():
                b("v1")
                return DBOS.wait_first([DBOS.start_workflow(child) for _ in range(2)]).get_result()
        """,
    ),
]

if hasattr(dbos, "DurableObject"):
    ROWS += [
        behind(
            "durable_object",
            source="""
                @DBOS.durable_object("NAME")
                class Cart(dbos.DurableObject):
                    @flow
                    def add(self):
                        b("v1")
                        self.state.set("items", [SECRET])
                        stop(self.state.get("items"), self.state.keys())
                        self.state.clear_all()
                        return self.object_id

                main = Cart.ref("cart").add
            """,
        ),
        behind(
            "reserved_steps",
            source="""
                @flow
                def main():
                    b("v1")
                    first, second = DBOS.reserve_step(), DBOS.reserve_step()
                    second.run({"name": "second"}, lambda: 2)
                    stop()
                    return first.run({"name": "first"}, lambda: 1)
            """,
        ),
    ]
