from tests.support.table import row


def behind(name, **settings):
    """A row whose candidate changes only an argument that the run has already passed."""
    return row(name, old='"v1"', new='"v2"', gives="migrate frontier", **settings)
