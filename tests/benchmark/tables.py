"""The tables of docs/measurements.md. A part of the benchmark yields rows, each beginning with its table's head."""

PEERS = ("Work", "Peer", "Check", "Faster by", "With the proof on every run", "Faster by")
PROOF = ("With the proof on every run", "Check", "Memory", "Of that, the check's own process")
OTHER = ("Other work", "Measured")
PARTS = ("Partitioned work", "Parts", "Slowest part", "All parts", "Requests to the store")
CLONES = (
    "Repository",
    "Lines",
    "`ast.parse`",
    "Cold",
    "Times the parse",
    "Memory",
    "Manifest",
    "After an edit",
    "Cold `diff` of the last commit",
    "Times the parse",
    "Memory",
)
TREES = ("Generated tree", "Cold", "Times the parse", "Memory", "Warm", "Cold, at ten times the size", "Memory")


def line(cells):
    return f"| {' | '.join(map(str, cells))} |"


def markdown(rows):
    tables = {
        head: [line(cells) for of, *cells in rows if of is head] for head in (PEERS, PROOF, OTHER, PARTS, CLONES, TREES)
    }
    return "\n\n".join(
        "\n".join([line(head), "|---" * len(head) + "|", *each]) for head, each in tables.items() if each
    )
