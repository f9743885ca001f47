"""Every kind of file that the product writes. `python -m tests.packaging.formats` writes their schemas."""

import json
from pathlib import Path

from structure.cli.determinism import DeterminismReport
from structure.comparison.diff import Diff
from structure.manifest import Manifest
from upgrade_check.bundles.format import RunFile, SampleManifest
from upgrade_check.changes.acceptance import Acceptances
from upgrade_check.gates.shapes import ShapeBaseline
from upgrade_check.model.patches import PatchReport
from upgrade_check.model.report import Report

ROOT = Path(__file__).parents[2]
MODELS = {
    each.model_fields["format"].default: each
    for each in (
        Manifest,
        DeterminismReport,
        Diff,
        Report,
        RunFile,
        SampleManifest,
        ShapeBaseline,
        Acceptances,
        PatchReport,
    )
}


def schema_path(format_):
    return ROOT / "docs/schemas" / f"{format_.replace('/', '-')}.json"


def schema_of(format_):
    return MODELS[format_].model_json_schema(mode="serialization")


if __name__ == "__main__":
    for name in MODELS:
        schema_path(name).write_text(json.dumps(schema_of(name), indent=1, sort_keys=True) + "\n")
