"""A run for each feature of Temporal, parked after it has passed an argument that the candidate changes."""

from tests.support.behind import behind

ROWS = [
    behind(
        "workflow_init",
        source="""
            @dataclass
            class Order:
                items: list[str]

            @flow
            class Flow:
                @workflow.init
                def __init__(self, order: Order):
                    self.left, self.lock = list(order.items), asyncio.Lock()

                @workflow.run
                async def run(self, order: Order):
                    await b("v1")
                    async with self.lock:
                        while self.left:
                            await stop(self.left.pop())
        """,
        args="module.Order([module.SECRET] * 2)",
    ),
    behind(
        "queue_of_signals",
        source="""
            @flow
            class Flow:
                def __init__(self):
                    self.mail, self.closed = asyncio.Queue(), asyncio.Event()

                @workflow.run
                async def run(self):
                    await b("v1")
                    while not self.closed.is_set():
                        await a(await self.mail.get())

                @workflow.signal
                async def post(self, text: str):
                    await self.mail.put(text)
        """,
        then="await signal(run, 'post', module.SECRET)",
    ),
    behind(
        "first_of_several",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    tasks = [asyncio.create_task(stop()), asyncio.create_task(asyncio.sleep(3600))]
                    done, pending = await workflow.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                    for each in pending:
                        each.cancel()
        """,
    ),
    behind(
        "as_completed",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    return [await each for each in workflow.as_completed([a(), stop(), c()])]
        """,
    ),
    behind(
        "with_a_deadline",
        source="""
            @flow
            class Flow:
                done = False

                @workflow.run
                async def run(self):
                    await b("v1")
                    try:
                        await workflow.wait_condition(lambda: self.done, timeout=timedelta(days=1))
                    except TimeoutError:
                        await c()
        """,
    ),
    behind(
        "task_group",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    async with asyncio.timeout(3600), asyncio.TaskGroup() as group:
                        tasks = [group.create_task(a()), group.create_task(stop())]
                    return [each.result() for each in tasks]
        """,
    ),
    behind(
        "limited_fan_out",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    turns = asyncio.Semaphore(1)

                    async def limited(step):
                        async with turns:
                            return await step()

                    return await asyncio.gather(*map(limited, [a, stop, c]), return_exceptions=True)
        """,
    ),
    behind(
        "update_under_way",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    await workflow.wait_condition(lambda: hasattr(self, "done") and workflow.all_handlers_finished())

                @workflow.update
                async def finish(self, note: str) -> str:
                    await stop()
                    self.done = True
                    return note
        """,
        then="await client.get_workflow_handle(run).start_update('finish', module.SECRET, wait_for_stage=2)",
    ),
    behind(
        "dynamic_handlers",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    seen = []
                    workflow.set_signal_handler("note", lambda text: seen.append(text))
                    await workflow.wait_condition(lambda: len(seen) > 1)

                @workflow.signal(dynamic=True)
                def other(self, name: str, values: Sequence[RawValue]):
                    self.last = values
        """,
        then="await signal(run, 'note', module.SECRET); await signal(run, 'unheard_of', 1)",
    ),
    behind(
        "being_cancelled",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    try:
                        await workflow.sleep(3600)
                    except asyncio.CancelledError:
                        await asyncio.shield(stop())
                        raise
        """,
        then="await client.get_workflow_handle(run).cancel()",
    ),
    behind(
        "failed_activity",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    try:
                        await workflow.execute_activity("refuse", **T)
                    except Exception as error:
                        await stop()
                        raise ApplicationError("refused") from error
        """,
    ),
    behind(
        "continued",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self, turn: int):
                    await b("v1")
                    if not turn:
                        workflow.continue_as_new(turn + 1)
                    await stop()
        """,
        args="0",
        then="await rest()",
    ),
    behind(
        "children_and_outsiders",
        source="""
            @workflow.defn(name="NAME_child")
            class Child:
                @workflow.run
                async def run(self):
                    await stop()

                @workflow.signal
                def nudge(self):
                    pass

            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    child = await workflow.start_child_workflow(
                        Child.run, parent_close_policy=workflow.ParentClosePolicy.ABANDON
                    )
                    outsider = workflow.get_external_workflow_handle(child.id)
                    await outsider.signal("nudge")
                    await asyncio.gather(child, workflow.execute_child_workflow(Child.run, id="NAME-second"))
                    await outsider.cancel()
        """,
    ),
    behind(
        "run_facts",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    info, began, dice = workflow.info(), workflow.now(), workflow.random()
                    workflow.upsert_memo({"stage": 1})
                    workflow.set_current_details("waiting")
                    await stop(workflow.uuid4())
                    waited = workflow.now() - began
                    return info.workflow_id, waited.seconds, dice.random(), workflow.memo_value("stage")
        """,
    ),
    behind(
        "started_activity",
        source="""
            @flow
            class Flow:
                @workflow.run
                async def run(self):
                    await b("v1")
                    policy = RetryPolicy(maximum_attempts=2)
                    self.handle = workflow.start_activity("parked", retry_policy=policy, **T)
                    await workflow.sleep(timedelta(days=1))
                    self.handle.cancel()
                    await workflow.execute_activity(one, retry_policy=policy, **T)
        """,
    ),
]
