"""One build's source, analysed: the entry point of this package."""

import sys
from functools import cache, cached_property
from pathlib import Path

from structure.common.errors import InputError
from structure.digests.definitions import Definitions
from structure.engines import TABLES
from structure.manifest import Manifest, Source, Unresolved
from structure.names.registry import Definition, Registry
from structure.remembered import remembered
from structure.source.dependencies import Dependencies
from structure.source.folders import Folder, GitRef
from structure.source.helpers import Helpers
from structure.source.tree import Tree
from structure.syntax.nodes import RECURSION_LIMIT, walk
from structure.workflows.call_graph import CallGraph
from structure.workflows.entry_points import entries_of
from structure.workflows.manifest_entry import ManifestEntry
from structure.workflows.worker_settings import WorkerSettings, worker_files
from structure.writes.at_import import Writes


class Program:
    def __init__(
        self,
        folder: Folder,
        roots: list[str] | None = None,
        search_path: list[str] | None = None,
        helpers: Helpers | None = None,
    ) -> None:
        """`search_path` is where the build's packages are installed, if not in this environment."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        self.tree = Tree(folder, roots or [], helpers or Helpers())
        self.registry = Registry(self.tree)
        self.writes = Writes(self.registry)
        self._dependencies = Dependencies(self.tree, search_path or sys.path)

    @cached_property
    def descriptions(self) -> list[ManifestEntry]:
        with self.tree.helpers.working():
            self.tree.outline_ahead()
            # Small files first, which leaves the helpers time for what the large ones import.
            workflows = sorted(self.registry.workflows, key=lambda each: len(self.tree.text(each.file)))
            self._expect_files_for(workflows)
            return self._describe(workflows)

    def _expect_files_for(self, workflows: list[Definition]) -> None:
        """What the analysis will probably ask for, the sooner needed first."""
        registry = self.registry
        named = {node.get("id") for each in workflows for node in walk(each.node)}
        imported = [
            path
            for module in dict.fromkeys(each.module for each in workflows)
            for path in registry.imported_files(
                [each for each in module.nodes if each.get("binds", "") in named], module.file
            )
        ]
        registry.expect(imported, is_guess=True)
        for table in {each.table.name: each.table for each in registry.workflows.values()}.values():
            steps = registry.listing_files() + registry.step_files() if table.step_marks else []
            registry.expect(worker_files(self.tree, table) + steps, is_guess=True)

    def _describe(self, workflows: list[Definition]) -> list[ManifestEntry]:
        definitions = cache(lambda engine: Definitions(self.registry, self.writes, TABLES[engine]))
        applications = {
            self.tree.package_of(each.file)
            for each, found in self.registry.workflows.items()
            if found.table.worker_bases
        }
        workers = cache(
            lambda engine, package: WorkerSettings(definitions(engine), self.tree.unconnected(package, applications))
        )
        found = []
        for definition in workflows:
            registration = self.registry.workflows[definition]
            engine = registration.table.name
            if registration.name is not None and (entries := entries_of(definitions(engine), definition)):
                worker = workers(engine, self.tree.package_of(definition.file))
                found.append(
                    ManifestEntry(CallGraph(definitions(engine), definition, entries, worker), self._dependencies)
                )
        return sorted(found, key=lambda each: (each.workflow.name, each.workflow.file))

    @cached_property
    def manifest(self) -> Manifest:
        return remembered(self.tree, self._dependencies, self._make_manifest)

    def _make_manifest(self) -> Manifest:
        try:
            workflows = [each.workflow for each in self.descriptions]
        except RecursionError:
            raise InputError(
                "Some source is nested too deeply to analyse. Exclude generated code in [tool.harvest-verify]."
            ) from None
        described = {each.reach.definition for each in self.descriptions}
        unresolved = {
            (each.file, each.line)
            for each in (*self.registry.unresolved(), *self.registry.workflows.keys() - described)
        }
        files = sorted({file for each in workflows for file in each.sources})
        return Manifest(
            workflows=workflows,
            unresolved=[Unresolved(file=file, line=line) for file, line in sorted(unresolved)],
            sources={file: Source(module=self.tree.module_name(file), digest=self.tree.digest(file)) for file in files},
        )

    def require_workflows(self) -> None:
        if not self.manifest.workflows:
            places = "".join(
                f" {each.file}:{each.line} registers one that the source does not show."
                for each in self.manifest.unresolved[:3]
            )
            raise InputError(
                f"No DBOS or Temporal workflow was found.{places} Run from the project's folder, give its source "
                "roots, or declare the workflows in [[tool.harvest-verify.workflows]]."
            )


def open_program(roots: list[Path], ref: str | None = None, helpers: Helpers | None = None) -> Program:
    """Paths are relative to the working folder, or to a lone root that lies outside it."""
    here = Path.cwd()
    resolved = [root.resolve() for root in roots]
    for root, given in zip(resolved, roots, strict=True):
        if not ref and not root.is_dir():
            raise InputError(f"{given} is not a folder. Give the folders that hold the source.")
    if len(resolved) == 1 and not resolved[0].is_relative_to(here):
        here = resolved[0]
        while (here / "__init__.py").exists():
            here = here.parent
    if not all(root.is_relative_to(here) for root in resolved):
        raise InputError("Several roots must all lie under the working folder. Run from a folder above them.")
    inside = [root.relative_to(here).as_posix() for root in resolved]
    return Program(GitRef(here, ref) if ref else Folder(here), [] if inside == ["."] else inside, helpers=helpers)
