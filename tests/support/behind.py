from tests.support.table import row


def behind(name, source, **settings):
    return row(name, source, '"v1"', '"v2"', gives="migrate frontier", **settings)
