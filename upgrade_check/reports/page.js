"use strict";
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 200, FILTERS = ["search", "verdict", "change", "order"], NO_REASON = '--reason "..."';
const number = n => n.toLocaleString("en");

// Strings become text nodes, never markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function tag(word, text = word) {
  const element = make("span", {className: "tag"}, text);
  element.dataset.word = word;
  return element;
}

const list = items => items.length && make("ul", {}, ...items.map(each => make("li", {}, ...[each].flat())));

const quoted = text => /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

// A page that is served without TLS, or shown in a frame, may not have the clipboard API.
async function copied(element) {
  getSelection().selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

function command(text, id) {
  const shown = make("pre", {}, text), copy = make("button", {id}, "Copy"), status = make("small", {className: "copied"});
  const reason = text.endsWith(NO_REASON) && make("input", {id: `reason-${id}`, placeholder: "Why may these runs go ahead?", ariaLabel: "Reason"});
  status.setAttribute("role", "status");
  if (reason) reason.oninput = () => {
    shown.textContent = text.slice(0, -NO_REASON.length) + (reason.value.trim() ? `--reason=${quoted(reason.value.trim())}` : NO_REASON);
    status.textContent = "";
  };
  copy.onclick = async () => {
    const rest = reason && !reason.value.trim() ? " Put your reason in place of the dots." : "";
    status.textContent = await copied(shown) ? `Copied.${rest}` : "The browser refused. The command is selected, so copy it with your keyboard.";
  };
  return make("div", {className: "command"}, reason, shown, copy, status);
}

// Changes

function diffLine(text, [before, after] = []) {
  const className = {"+": "added", "-": "removed", "@": "heading"}[text[0]] || "";
  const numbers = [["baseline", before], ["candidate", after]].map(([build, line]) => {
    const cell = make("span", {className: "number", title: line ? `Line ${line} of the ${build}` : ""});
    cell.dataset.line = line || "";
    return cell;
  });
  return make("div", {className}, ...numbers, make("span", {}, text));
}

function changeCard(change) {
  const lines = change.diff.map((text, index) => diffLine(text, change.diff_lines[index]));
  const diff = lines.length && make("pre", {className: "diff"}, ...lines);
  const link = make("a", {id: `runs-of-${change.id}`, href: `#change=${change.id}`}, "Show these runs");
  link.onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    link.focus();
    go({change: change.id}, "change");
    byId("fleet").scrollIntoView();
  };
  return make("article", {className: "card"},
    make("h3", {}, tag(change.status), change.title, " ", make("code", {}, `${change.place} [${change.id}]`)),
    change.edits.length && make("details", {}, make("summary", {}, `${number(change.edits.length)} edits`), list(change.edits)),
    diff,
    make("p", {}, change.reach, ". ", runs.some(run => run.changes.includes(change.id)) && link),
    list(change.outcomes.map(each => [each.sentence, list(each.evidence)])),
    change.rehearsal && make("p", {className: "rehearsal"}, make("b", {}, "Rehearsal: "), change.rehearsal,
      change.finished_examples.length && ` For example: ${change.finished_examples.join(", ")}.`),
    make("p", {}, make("b", {}, "Next: "), change.advice),
    change.command && command(change.command, `copy-${change.id}`));
}

// Diagrams

function stageBox(stage) {
  return make("div", {className: stage.leaves ? "stage leaves" : "stage"}, make("div", {className: stage.changed ? "box changed" : "box", title: stage.at},
    make("code", {}, stage.name), " ", make("small", {}, stage.within && `in ${stage.within}`, stage.changed && ", edited"),
    ...stage.counts.flatMap(([[word, ready, likelihood], count]) => [
      tag(word, `${number(count)} ${word}${ready ? `, with ${ready} waiting` : ""}`),
      likelihood && make("small", {className: "share"}, ` ${likelihood} of the finished runs went on from here to differ`)])));
}

// Neighbours with the same key. Those with none stand alone.
function runsOf(stages, key) {
  const groups = [];
  for (const stage of stages) {
    if (key(stage) && groups.length && key(groups.at(-1)[0]) === key(stage)) groups.at(-1).push(stage);
    else groups.push([stage]);
  }
  return groups;
}

// A way that leaves has no arrow down to the line where the others join.
function way(label, isEdited, content, leaves) {
  const heading = make("div", {className: isEdited ? "label changed" : "label"}, make("code", {}, label), isEdited && make("small", {}, ", edited"));
  return make("div", {className: leaves ? "way leaves" : "way joins"}, make("div", {className: "inside"}, heading, content));
}

// Whether every path through these stages ends in a return, a raise or a jump.
function leaves(stages, depth) {
  const last = runsOf(stages, stage => stage.branches[depth]?.fork).at(-1);
  if (!last[0].branches[depth]) return last[0].leaves;
  const groups = runsOf(last, stage => stage.branches[depth].label);
  return groups.length > 1 && groups.at(-1)[0].branches[depth].label === "else" && groups.every(group => leaves(group, depth + 1));
}

function fork(stages, depth) {
  const groups = runsOf(stages, stage => stage.branches[depth].label), first = groups[0][0].branches[depth];
  const ways = groups.map(group => {
    const {label, changed} = group[0].branches[depth];
    return way(label, changed && label !== "else", flow(group, depth + 1), leaves(group, depth + 1));
  });
  const empty = (label, isEdited) => way(label, isEdited, make("small", {}, "no command"));
  if (first.label === "else") ways.unshift(empty(first.condition || "if", first.changed));
  else if (/^((el)?if|case|match|assert|except)\b/.test(first.label) && groups.at(-1)[0].branches[depth].label !== "else") ways.push(empty("otherwise"));
  return make("div", {className: "fork"}, make("div", {className: "ways"}, ...ways));
}

function flow(stages, depth = 0) {
  const groups = runsOf(stages, stage => stage.branches[depth]?.fork);
  return make("div", {className: "flow"}, ...groups.map(group => group[0].branches[depth] ? fork(group, depth) : stageBox(group[0])));
}

// Runs

const titles = new Map(data.changes.map(each => [each.id, each.title]));
const searchable = text => text.toLowerCase().replace(/\s+/g, " ").trim();
const seen = new Set();
const runs = data.runs.map(([id, workflow, word, stands, where, why, findings, changes, shard, likelihood, share], index) => {
  const key = seen.has(id) ? `${id}@${shard}` : id;  // two shards can each have a run of one id
  const text = [id, workflow, word, stands, where, why, ...findings, ...changes, ...changes.map(each => titles.get(each))];
  seen.add(id);
  return {index, key, id, workflow, word, stands, where, why, findings, changes, likelihood, share, text: searchable(text.join(" "))};
});

function explainCommand(id) {
  return id.startsWith("-") ? `upgrade-check explain ${data.explain} -- ${quoted(id)}` : `upgrade-check explain ${quoted(id)} ${data.explain}`;
}

function runDetails(run) {
  return make("tr", {className: "details"}, make("td", {colSpan: 6},
    make("p", {}, `Stands at: ${run.stands || "an unknown place"} (${run.where})`),
    list(run.findings.length ? run.findings : [run.why].filter(Boolean)),
    data.explain && command(explainCommand(run.id), "copy-explain"),
    data.explain?.includes('"$') && make("small", {}, "Set that variable first. A report never holds a credential.")));
}

function runRows(run, view) {
  const isOpen = view.run === run.key, button = make("button", {className: "id", id: `run-${run.index}`}, run.id);
  button.setAttribute("aria-expanded", isOpen);
  const cells = [button, run.workflow, tag(run.word), run.stands, run.why, run.likelihood].map(each => make("td", {}, each));
  const row = make("tr", {className: "run"}, ...cells);
  row.onclick = event => {
    if (event.target !== button && !getSelection().isCollapsed && getSelection().containsNode(row, true)) return;
    button.focus();
    go({...view, run: isOpen ? "" : run.key}, button.id);
  };
  return isOpen ? [row, runDetails(run)] : [row];
}

// The address holds the view, and each entry of the history holds the id of what had the focus.

const currentView = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function go(view, focus, isSameEntry = false) {
  const address = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value !== ""))}`;
  if (!isSameEntry) history.replaceState({focus: document.activeElement.id}, "");
  history[isSameEntry ? "replaceState" : "pushState"]({focus}, "", address);
  showView();
}

function whyNone(view, needle) {
  if (view.change && !titles.has(view.change)) return `This report has no change ${view.change}. Its code may have been edited since.`;
  const demands = [
    view.verdict && `has the verdict ${view.verdict}`,
    view.change && `is reached by "${titles.get(view.change)}"`,
    needle && `matches "${view.search.trim()}"`,
  ];
  return `No run ${demands.filter(Boolean).join(" and ")}.`;
}

function showView() {
  const view = currentView(), needle = searchable(view.search || "");
  const matching = runs.filter(run => (!view.verdict || run.word === view.verdict)
    && (!view.change || run.changes.includes(view.change)) && run.text.includes(needle));
  if (view.order) matching.sort((first, second) => (second.share ?? -1) - (first.share ?? -1));
  const limit = Math.max(Number(view.rows) || PAGE, matching.findIndex(run => run.key === view.run) + 1);
  for (const id of FILTERS) if (byId(id).value !== (view[id] || "")) byId(id).value = view[id] || "";
  byId("runs").replaceChildren(...matching.slice(0, limit).flatMap(run => runRows(run, view)));
  const isGone = view.run && !runs.some(run => run.key === view.run);
  byId("shown").textContent = `${number(matching.length)} of ${number(runs.length)} runs${isGone ? `. This report has no run ${view.run}.` : ""}`;
  byId("none").hidden = matching.length > 0;
  byId("why-none").textContent = whyNone(view, needle);
  byId("more").hidden = matching.length <= limit;
  byId("more").onclick = () => go({...view, rows: limit + PAGE}, `run-${matching[limit].index}`, true);
  byId(history.state?.focus)?.focus();
}

function filterBy(id) {
  const view = currentView(), isStillTyping = id === "search" && Boolean(view.search) && history.state?.focus === id;
  go({...view, run: "", rows: "", [id]: byId(id).value}, id, isStillTyping);
}

byId("answer").textContent = document.title = data.answer;
byId("answer").dataset.word = data.mood;
byId("scope").textContent = data.scope;
byId("legend").append(...Object.entries(data.legend).flatMap(([word, meaning]) => [make("dt", {}, tag(word)), make("dd", {}, meaning)]));
byId("basis").append(...data.basis.map(text => make("p", {}, text)));
byId("remarks").append(...data.remarks.map(text => make("div", {className: "card remark"}, text)));
byId("changes").append(...data.changes.map(changeCard));
byId("diagrams").append(...data.diagrams.map(each => make("div", {className: "card"}, make("h3", {}, each.name), flow(each.stages))));
byId("verdict").append(...[...new Set(runs.map(run => run.word))].sort().map(word => new Option(word)));
byId("change").append(...data.changes.map(each => new Option(each.title.slice(0, 50), each.id)));
for (const [id, items] of [["changes", data.changes], ["diagrams", data.diagrams], ["runs", runs]]) {
  byId(id).closest("section").hidden = !items.length;
}
byId("fleet").classList.toggle("unrehearsed", !runs.some(run => run.likelihood));
for (const id of FILTERS) byId(id).oninput = () => filterBy(id);
byId("clear").onclick = () => go({}, "search");
addEventListener("popstate", showView);
showView();
if (location.hash.length > 1) (document.querySelector(".id[aria-expanded=true]") || byId("fleet")).scrollIntoView();
