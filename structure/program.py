"""One build's source, analysed: the entry point of this package."""

import gc
import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal, cast

from structure.common.budget import OverBudget
from structure.common.errors import InputError
from structure.common.hashing import digest
from structure.common.progress import with_progress
from structure.digests.boundaries import OVER_BUDGET
from structure.digests.closures import Closures
from structure.digests.data_files import DataFiles
from structure.digests.definitions import Definitions, Unread
from structure.digests.log_hooks import LogHooks
from structure.digests.nondeterminism import Hazards
from structure.engines import ENGINE_TITLES, TABLES
from structure.lowering import Lowering
from structure.lowering.logs import Showing
from structure.manifest import Manifest, Source, Unresolved, Workflow
from structure.names.classes import PLAIN_DECORATORS
from structure.names.discovery import Discovery
from structure.names.inference import Inference
from structure.names.origins import Origins
from structure.names.rebinding import Rebinding
from structure.names.registry import Definition, Registry
from structure.names.resolver import Resolver
from structure.names.scopes import Function
from structure.source import cache as disk
from structure.source.dependencies import Dependencies
from structure.source.folders import Folder
from structure.source.git_ref import GitRef
from structure.source.inventory import Inventory
from structure.source.modules import PROJECT_FILES
from structure.source.readings import Kind, read_ahead
from structure.source.tree import Tree
from structure.syntax.nodes import RECURSION_LIMIT
from structure.workflows.call_graph import CallGraph, TooWide
from structure.workflows.entry_points import entries_of
from structure.workflows.manifest_entry import ManifestEntry
from structure.workflows.worker_settings import WorkerSettings
from structure.workflows.workers import Workers

LARGE_TREE = 1500  # files. Past that, a quick pass shows whether a workflow is too wide to be worth the full one.
FEW_FILES = 50  # Past that many edited ones, and a tenth of the tree, no earlier search is worth repeating.
EXCLUDE = "Exclude generated code in [tool.harvest-verify]."
TOO_COSTLY = f"The source that declares workflows and workers takes too many steps to analyse. {EXCLUDE}"
Named = tuple[str, str]  # a workflow's file and name


class Program:
    keeps_analysis = True  # or else its memory is freed once the manifest is made, and it is made again if needed

    def __init__(self, folder: Folder, roots: list[str] | None = None, search_path: list[str] | None = None) -> None:
        """`search_path` is where the build's packages are installed, if not in this environment."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
        self.tree = Tree(folder, roots or [])
        self.dependencies = Dependencies(self.tree, search_path or sys.path)
        self._begin()

    def _begin(self) -> None:
        self.names = Resolver(self.tree)
        self.discovery = Discovery(Registry(Inference(self.names)))
        self.rebinding = Rebinding(self.discovery.registry, searches=True)
        self.log_hooks = LogHooks(self.discovery.registry)
        origins = Origins(self.discovery.registry, self.rebinding.call_sites)
        self.workers = {name: Workers(self.discovery.registry, origins, table) for name, table in TABLES.items()}

    def read_ahead(self, kinds: Iterable[Kind]) -> None:
        read_ahead(kinds, map(self.tree.content, self.tree.searched))

    def _release(self) -> None:
        del self.entries
        self._begin()
        self.tree.text_to_search.cache_clear()
        gc.collect()

    @cached_property
    def entries(self) -> list[ManifestEntry]:
        made = self.manifest.workflows if "manifest" in vars(self) else None  # and then they must agree with it
        unread = {(each.file, each.name) for each in made or () if OVER_BUDGET in (one.kind for one in each.boundaries)}
        while True:
            try:
                with self.names.budget.for_one(None):
                    return self._entries(unread)
            except OverBudget as error:
                if made is not None or error.spender in (None, *unread):
                    raise InputError(TOO_COSTLY) from None
                unread.add(cast(Named, error.spender))
                self._begin()  # what was stopped halfway has left its tables incomplete

    def _entries(self, unread: set[Named]) -> list[ManifestEntry]:
        modules, workflows, budget = self.names.modules, self.discovery.workflows, self.names.budget
        named = {each: (each.file, found.name) for each, found in workflows.items() if found.name is not None}
        applications = {modules.package_of(each.file) for each, found in workflows.items() if found.table.worker_bases}
        unsearched, hooks = Rebinding(self.discovery.registry, searches=False), self.log_hooks
        lowering = cache(partial(Lowering, self.discovery.registry))
        definitions = cache(lambda kind, engine, rebinding, code: kind(self.discovery, rebinding, TABLES[engine], code))
        closures, hazards = cache(lambda of: Closures(of, DataFiles(of))), cache(Hazards)
        workers = cache(
            lambda of, package, active: WorkerSettings(closures(of), modules.unconnected(package, applications), active)
        )

        def graph_of(
            definition: Definition, rebinding: Rebinding, *, is_wide: bool = False, showing: Showing = "is harmless"
        ) -> CallGraph | None:
            code = lowering(showing if self._are_logs_harmless(definition) else "may alter")
            kind = Unread if named[definition] in unread else Definitions
            of = definitions(kind, workflows[definition].table.name, rebinding, code)
            if not (entries := entries_of(of, definition)):
                return None
            worker = workers(of, modules.package_of(definition.file), self._active_hooks(definition))
            graph = CallGraph(closures(of), definition, entries, worker, hooks, is_wide=is_wide)
            if showing == "is harmless" and (found := hooks.showing(graph.receivers.classes)) != showing:
                return graph_of(definition, rebinding, is_wide=is_wide, showing=found)
            return graph

        def best_graph(definition: Definition) -> CallGraph | None:
            if named[definition] not in unread:
                with suppress(TooWide):
                    if len(self.tree.searched) > LARGE_TREE:
                        graph_of(definition, unsearched)
                    return graph_of(definition, self.rebinding)
            return graph_of(definition, unsearched, is_wide=True)

        found = {}
        for definition in with_progress(named, len(named), "Analysing workflows"):
            with budget.for_one(named[definition]):
                if graph := best_graph(definition):
                    served_by = self.workers[graph.table.name]
                    entry = ManifestEntry(graph, self.dependencies, hazards(graph.definitions), served_by)
                    found[entry] = entry.workflow.name, entry.workflow.file
        return sorted(found, key=found.__getitem__)

    def _active_hooks(self, workflow: Definition) -> tuple[Definition, ...]:
        """The log hooks that act, and that may be installed where the workflow runs."""
        found = self.discovery.workflows[workflow]
        workers = self.workers[found.table.name]
        return tuple(each for each in self.log_hooks.active if not workers.is_another_program(each.file, found.name))

    def _are_logs_harmless(self, workflow: Definition) -> bool:
        return not self._active_hooks(workflow) and self.log_hooks.are_extras_safe

    @cached_property
    def manifest(self) -> Manifest:
        """Kept until a file that it was made from changes, or a search of the others would find something else."""
        tree, dependencies = self.tree, self.dependencies
        digests = {path: tree.digest_to_search(path) for path in tree.searched}
        listing = digest(tree.roots, tree.folder.paths, tree.searched)
        key, pointers = "manifest-" + digest(listing, digests), (f"latest-{listing}", f"latest-{digest(tree.roots)}")

        def inputs(paths: list[str], packages: list[str]) -> str:
            return digest(
                [hashlib.sha256(each).digest() for each in tree.folder.to_compare(paths)],
                list(map(dependencies.environment.identity, packages)),
            )

        if kept := next(filter(None, map(disk.get, filter(None, [key, *map(disk.get, pointers)]))), None):
            changed = [path for path, each in digests.items() if kept["files"].get(path) != each]
            if len(changed) <= max(FEW_FILES, len(digests) // 10):
                tree.recalled = self.names.index.brought_up_to_date(kept["answers"], changed)
            is_unfelt = tree.recalled == kept["answers"] and kept["consulted"].isdisjoint(changed)
            if is_unfelt and kept["listing"] == listing and inputs(*kept["inputs"]) == kept["digest"]:
                return Manifest.model_validate(kept["manifest"])
        manifest = self._make_manifest()
        if not self.keeps_analysis:
            self._release()
        used = sorted(tree.folder.asked.keys() - set(tree.searched)), list(dependencies.environment.asked)
        kept = {
            "listing": listing,
            "files": digests,
            "consulted": tree.consulted,
            "answers": tree.answers,
            "inputs": used,
        }
        disk.put(key, kept | {"digest": inputs(*used), "manifest": manifest.model_dump(exclude_defaults=True)})
        for each in pointers:
            disk.put(each, key)
        return manifest

    def _make_manifest(self) -> Manifest:
        try:
            workflows = [each.workflow for each in self.entries]
            with self.names.budget.for_one(None):
                return self._manifest_of(workflows)
        except RecursionError:
            raise InputError(f"Some source is nested too deeply to analyse. {EXCLUDE}") from None
        except OverBudget:
            raise InputError(TOO_COSTLY) from None

    def _manifest_of(self, workflows: list[Workflow]) -> Manifest:
        described = {each.reach.definition for each in self.entries}
        unseen = (*self.discovery.unresolved(), *self.discovery.workflows.keys() - described)
        unresolved = {(each.file, each.line) for each in unseen}
        hooks = [f"{each.file}:{each.qualname}" for each in self.log_hooks.found if each not in self.log_hooks.active]
        files = sorted({file for each in workflows for file in each.sources})
        locks = [*(path for each in workflows for path in each.locks), *self.dependencies.locks_for("")]
        in_use = [self.workers[name] for name in sorted({each.engine for each in workflows})]
        return Manifest(
            workflows=workflows,
            workers=[worker for each in in_use for worker in each.all],
            settings=[setting for each in in_use for setting in each.settings()],
            upgrades_runs=any(each.upgrades_runs() for each in in_use),
            files={},
            harmless_log_hooks=hooks if any(map(self._are_logs_harmless, described)) else None,
            locks={path: self.dependencies.lock(path) for path in dict.fromkeys(locks)},
            unresolved=[Unresolved(file=file, line=line) for file, line in sorted(unresolved)],
            sources={
                file: Source(module=self.names.modules.module_name(file), digest=self.tree.digest(file))
                for file in files
            },
        )

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.tree.folder)

    def kind_of(self, file: str, qualname: str) -> Literal["step", "undecorated", "other"]:
        inside = self.names.module(file).descendants() if file in self.tree.paths else ()
        found = [each for each in inside if each.qualname == qualname and isinstance(each, Function)]
        if found and all(self.discovery.registry.role(each) == "step" for each in found):
            return "step"
        return "undecorated" if found and all(each.decorator_names <= PLAIN_DECORATORS for each in found) else "other"

    def require_workflows(self) -> None:
        if not self.manifest.workflows:
            places = "".join(
                f" {each.file}:{each.line} registers one that the source does not show."
                for each in self.manifest.unresolved[:3]
            )
            raise InputError(
                f"No {ENGINE_TITLES} workflow was found.{places} Run from the project's folder, give its source "
                "roots, or declare the workflows in [[tool.harvest-verify.workflows]]."
            )


def _is_a_top(folder: Path) -> bool:
    """Whatever it holds, a commit's files are named from the working folder, and a project's from its own."""
    return folder == Path.cwd().resolve() or any((folder / name).exists() for name in (".git", *PROJECT_FILES))


def open_program(roots: list[Path], ref: str | None = None, base: Path | None = None) -> Program:
    """Paths are relative to `base`, or else to the working folder, or to a lone root that lies outside that."""
    here = Path.cwd()
    resolved = [root.resolve() for root in roots]
    for root, given in zip(resolved, roots, strict=True):
        if not ref and not root.is_dir():
            raise InputError(f"{given} is not a folder. Give the folders that hold the source.")
    if base or (len(resolved) == 1 and not resolved[0].is_relative_to(here)):
        here = base.resolve() if base else resolved[0]
        while (here / "__init__.py").exists() and not _is_a_top(here):
            here = here.parent
    if not all(root.is_relative_to(here) for root in resolved):
        raise InputError("Several roots must all lie under the working folder. Run from a folder above them.")
    inside = [root.relative_to(here).as_posix() for root in resolved]
    return Program(GitRef(here, ref) if ref else Folder(here), [] if inside == ["."] else inside)
