"""Rows that only the in-process tests of the rules need. They borrow the rest from the other tables."""

from tests.support.table import row

ON_DBOS = [
    row(
        "calls_a_package",
        source="""
            import click

            def label():
                return click.unstyle("paid")

            @flow
            def main():
                stop()
                return label()
        """,
        gives="review dependency-changed",
    ),
    row(
        "waits_with_another_argument",
        source="""
            @flow
            def main():
                stop(1)
        """,
        old="stop(1)",
        new="stop(2)",
        gives="review root-changed input-drift",
    ),
    row(
        "drifts_in_a_loop",
        source="""
            @flow
            def main():
                for size in (1, 2, 3):
                    a(size)
                stop()
        """,
        old="2, 3",
        new="4, 5",
        gives="migrate frontier",
    ),
    row(
        "topic_computed",
        source="""
            @flow
            def main():
                stop()
                return DBOS.recv("note", 3600)
        """,
        old='"note"',
        new="str(a())",
        later="DBOS.send(run, 'MARKER', 'note')",
        gives="review root-changed wedges-if-passed",
    ),
    row(
        "other_topic_pending",
        source="""
            @flow
            def main():
                stop()
                return DBOS.recv("note", 3600)
        """,
        old='"note"',
        new='"memo"',
        later="DBOS.send(run, 'MARKER', 'unread')",
        gives="review root-changed",
    ),
    row(
        "grandchild_changed",
        source="""
            @DBOS.workflow(name="NAME_grandchild")
            def grandchild():
                stop()
                return c(1)

            @DBOS.workflow(name="NAME_child")
            def child():
                return DBOS.start_workflow(grandchild).get_result()

            @flow
            def main():
                return DBOS.start_workflow(child).get_result()
        """,
        old="c(1)",
        new="c(2)",
        gives="review child-not-cleared",
    ),
]
ON_TEMPORAL = []
