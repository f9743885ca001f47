"""`harvest-verify`. Imports are late so that `--help` is quick."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from structure.common.console import DefaultGroup, exit_with, write
from structure.common.errors import InputError, Unparsable
from structure.common.progress import stage

if TYPE_CHECKING:
    from structure.manifest import Manifest
    from structure.program import Program
    from structure.source.inventory import Inventory
    from structure.source.readings import Kind

FORMAT = click.option("--format", "format_", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
ROOTS = click.option(
    "--root", "roots", multiple=True, type=Path, metavar="DIR", help="A source root. Default: the working folder."
)


@click.group(cls=DefaultGroup, subcommand_metavar="[ROOT]... | COMMAND [ARGS]...")
@click.version_option(package_name="upgrade-check")
def harvest_verify() -> None:
    """Read the source of DBOS and Temporal workflows, without running it.

    With no command: report on each workflow's determinism, and write the build's manifest.
    """
    gc.disable()  # the analysis makes millions of small objects, and collects where it leaves garbage


def _analyse(
    roots: tuple[Path, ...],
    ref: str | None,
    base: Path | None = None,
    *,
    may_be_empty: bool = False,
    is_alone: bool = False,
    ahead: tuple[Kind, ...] = (),
) -> Program:
    from structure.program import open_program

    with stage(f"Reading {'a commit' if ref else 'the source'}"):
        program = open_program(list(roots), ref, base)
        program.read_ahead(ahead)
        program.keeps_analysis = is_alone  # two builds' would double the memory
        if not program.manifest.workflows and not may_be_empty:
            program.require_workflows()
    return program


class Build(NamedTuple):
    manifest: Manifest
    inventory: Inventory
    program: Program | None  # a manifest holds no source


def _build(roots: tuple[Path, ...], build: str, *, may_be_empty: bool = False) -> Build:
    """`build` is a manifest, a source folder or a git ref."""
    from structure.common.files import load
    from structure.manifest import Manifest
    from structure.source.git import is_ref
    from structure.source.inventory import Inventory
    from structure.source.readings import FOR_A_COMPARISON

    if Path(build).exists() and is_ref(Path.cwd(), build):
        raise InputError(
            f"{build} names both a git ref and a file or folder. Write ./{build} for that, or {build}^0 for the ref."
        )
    if build.endswith(".json") or Path(build).is_file():
        with stage("Reading a manifest"):
            manifest = load(Manifest, Path(build))
        return Build(manifest, Inventory(None, manifest.files), None)
    if Path(build).is_dir():
        inside = tuple(Path(build, root) for root in roots) or (Path(build),)
        program = _analyse(inside, None, Path(build), may_be_empty=may_be_empty, ahead=FOR_A_COMPARISON)
    else:
        program = _analyse(roots, build, may_be_empty=may_be_empty, ahead=FOR_A_COMPARISON)
    return Build(program.manifest, program.inventory, program)


@harvest_verify.command("default", hidden=True)
@click.argument("roots", nargs=-1, type=Path)
@click.option("--emit-structure", type=Path, metavar="FILE", help="Write the manifest here.")
@click.option("--ref", metavar="GIT_REF", help="Read this commit, not the working tree.")
@FORMAT
@click.option("--strict", is_flag=True, help="Exit 1 unless every workflow is clean.")
@click.option("--list-boundaries", is_flag=True, help="Name the kinds of code that cannot be followed.")
def verify(
    roots: tuple[Path, ...],
    emit_structure: Path | None,
    ref: str | None,
    format_: str,
    strict: bool,
    list_boundaries: bool,
) -> int:
    from structure.cli.determinism import determinism_report
    from structure.cli.text import determinism_text
    from structure.common.files import to_json, write_whole
    from structure.digests.boundaries import KINDS

    if list_boundaries:
        write("".join(f"{kind:20}{meaning}\n" for kind, meaning in KINDS.items()))
        return 0
    program = _analyse(roots, ref, is_alone=True, ahead=("uses", "parts") if emit_structure else ("uses",))
    if emit_structure:
        with stage("Writing the manifest"):
            whole = program.manifest.model_copy(update={"files": program.inventory.whole()})
            text = to_json(whole, is_large=True)
        write_whole(emit_structure, text)
    report = determinism_report(program.manifest, program.tree.config.allow)
    write(to_json(report) if format_ == "json" else determinism_text(report))
    return int(strict and not report.is_clean)


@harvest_verify.command("diff")
@click.argument("old")
@click.argument("new", default=".")
@ROOTS
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "markdown", "github"]),
    default="text",
    help="Default: text.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["change", "undecided", "breaking"]),
    help="What gives exit 1. Undecided includes breaking. Default: change, or undecided with --fix or --diff.",
)
@click.option("--fix", is_flag=True, help="Put each breaking edit behind a patch, where that is proved to mend it.")
@click.option("--diff", "only_shows", is_flag=True, help="Print the edit that --fix would make, and write nothing.")
def diff_command(
    old: str, new: str, roots: tuple[Path, ...], format_: str, fail_on: str | None, fix: bool, only_shows: bool
) -> int:
    """Show which workflows changed, and whether open runs can still replay.

    OLD and NEW are manifests, git refs or folders. NEW is the working tree unless given.
    """
    from structure.cli.diff_formats import FORMATS
    from structure.cli.hook import hooks_builds
    from structure.comparison.diff import diff
    from structure.comparison.files import FileChanges

    is_the_hook = "PRE_COMMIT" in os.environ and (old, new) == ("HEAD", ".")
    if (builds := hooks_builds() if is_the_hook else (old, new)) is None:
        write("There is no earlier commit, so no run can be open.\n")
        return 0
    try:
        before = _build(roots, builds[0], may_be_empty=is_the_hook)
    except Unparsable:
        if not is_the_hook:
            raise
        before = _build(roots, f"{builds[0]}^", may_be_empty=True)  # no run can be on the broken commit
    after = _build(roots, builds[1], may_be_empty=is_the_hook)
    if (fix or only_shows) and not (before.program and after.program):
        raise InputError("A patch is written from source, which a manifest lacks. Give git refs or folders.")
    if fix and not only_shows and not Path(builds[1]).is_dir():
        raise InputError("--fix edits a folder, and not a commit. Check the commit out, or use --diff.")
    found, edit = diff(before.manifest, after.manifest, FileChanges(before.inventory, after.inventory)), b""
    fail_on = fail_on or ("undecided" if fix or only_shows else "change")
    is_offered = format_ in ("markdown", "github") and found.failing("breaking")
    if before.program and after.program and (fix or only_shows or is_offered):
        from structure.cli.fix import with_patches

        how = "show" if only_shows else "write" if fix else "offer"
        found, edit = with_patches(before.program, after.program, found, how)
    if only_shows and format_ == "text":  # so that the output can go straight to `git apply`
        click.echo(FORMATS[format_](found, fail_on), err=True, nl=False)
        click.echo(edit, nl=False)
    else:
        write(FORMATS[format_](found, fail_on))
    return int(bool(found.failing(fail_on)))


@harvest_verify.command()
@click.argument("workflow")
@click.option("--baseline", metavar="BUILD", help="Mark what changed since this manifest, git ref or folder.")
@click.option("--candidate", metavar="BUILD", default=".", help="The build to draw. Default: the working tree.")
@ROOTS
def graph(workflow: str, baseline: str | None, candidate: str, roots: tuple[Path, ...]) -> None:
    """Print a workflow's call graph as Mermaid.

    WORKFLOW is its name, or FILE:NAME where names repeat.
    """
    from structure.cli.mermaid import mermaid
    from structure.comparison.pairing import ManifestPair

    manifest = _build(roots, candidate).manifest
    named = [each for each in manifest.workflows if workflow in (each.name, f"{each.file}:{each.name}")]
    if len(named) != 1:
        choices = sorted({f"{each.file}:{each.name}" if named else each.name for each in named or manifest.workflows})
        raise InputError(
            f"{'Several workflows have' if named else 'No workflow has'} that name. Choose from: {', '.join(choices)}."
        )
    changed = set()
    if baseline:
        manifests = ManifestPair(_build(roots, baseline).manifest, manifest)
        old = manifests.counterpart(named[0])
        if old:
            changed = {each.new.id for each in manifests.compare(old, named[0]).changes if each.new}
        before = old.by_id if old else {}
        digests = {body.digest for body in before.values()}
        changed |= {each.id for each in named[0].bodies if each.id not in before and each.digest not in digests}
    write(mermaid(named[0], changed))


def main() -> None:
    exit_with(harvest_verify, "harvest-verify")
