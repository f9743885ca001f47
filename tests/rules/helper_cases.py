"""Changes to a helper. In each failing row, one rule of the proof alone stands between the run and `migrate`."""

from tests.support.table import row

PASSED = """
async def helper():
    await b(1)
    return 5
async def main():
    size = await helper()
    await a()
    await stop()
    return size
"""

ROWS = [
    row("passed", source=PASSED, old="b(1)", new="b(2)", gives="migrate passed-helper"),
    row(
        "shared_pure_callee",
        source="""
            def unit():
                return 1
            async def helper():
                await b(1, unit())
                return 5
            async def main():
                size = await helper()
                await a(unit())
                await stop()
                return size
        """,
        old="b(1,",
        new="b(2,",
        gives="migrate passed-helper",
    ),
    row(
        "in_a_loop",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                for size in [await helper() for _ in range(1)]: pass
                await a()
                await stop()
                return size
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        on_temporal="review step-not-passed input-drift",
        says="can start more than once",
    ),
    row(
        "two_sites",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return await helper()
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        on_temporal="review step-not-passed input-drift",
        says="can start more than once",
    ),
    row(
        "shared_callee",
        source="""
            async def inner():
                await c()
            async def helper():
                await b(1)
                await inner()
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return await inner()
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        on_temporal="review step-not-passed input-drift",
        says="also runs from elsewhere",
    ),
    row(
        "no_command",
        source="""
            async def helper():
                chr(1)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return size
        """,
        old="chr(1)",
        new="chr(2)",
        gives="review step-not-passed",
        says="emits no command",
    ),
    row(
        "command_in_a_loop",
        source="""
            async def helper():
                for _ in range(1): await b(1)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return size
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        on_temporal="review step-not-passed input-drift",
        says="emits...in a loop",
    ),
    row(
        "same_name_elsewhere",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return await b()
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        on_temporal="review step-not-passed input-drift",
        says="emits...too",
    ),
    row(
        "not_reached",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                size = 0
                await a()
                await stop()
                return await helper()
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        says="has not completed",
    ),
    row(
        "no_sign_of_going_on",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                size = await helper()
                await stop()
                return size
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed",
        says="does not show that the run went on",
    ),
    row(
        "return_value",
        source=PASSED,
        old="return 5",
        new="return 6",
        gives="review value-drift",
        says="what it returns, writes or draws",
    ),
    row(
        "written_argument",
        source="""
            async def helper(seen):
                await b(1)
                seen.append(3)
                return 5
            async def main():
                seen = []
                size = await helper(seen)
                await a()
                await stop()
                return size + seen[0]
        """,
        old="append(3)",
        new="append(4)",
        gives="review value-drift",
        says="what it returns, writes or draws",
    ),
]
ON_TEMPORAL = [
    *(each for each in ROWS if each.name != "no_sign_of_going_on"),
    row(
        "from_a_handler",
        source="""
            async def helper():
                await b(1)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return size
            @workflow.signal
            async def again(self):
                await helper()
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed input-drift",
        says="a handler, constructor",
    ),
    row(
        "unnamed_wait",
        source="""
            async def helper():
                await b(1)
                await workflow.wait_condition(lambda: True)
                return 5
            async def main():
                size = await helper()
                await a()
                await stop()
                return size
        """,
        old="b(1)",
        new="b(2)",
        gives="review step-not-passed input-drift",
        says="leaves no named record",
    ),
    row(
        "random_draw",
        source=PASSED,
        old="return 5",
        new="""
            workflow.uuid4()
            return 5
        """,
        gives="review value-drift",
        says="what it returns, writes or draws",
    ),
    row(
        "result_not_delivered",
        source="""
            async def helper():
                await stop(1)
                return 5
            async def main():
                size = await helper()
                await a()
                return size
        """,
        old="stop(1)",
        new="stop(2)",
        later="await finish(run, '1', 0)",
        gives="review step-not-passed input-drift",
        says="does not show that the run went on",
    ),
]
