"use strict";
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 200, FILTERS = ["search", "verdict", "change"];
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

function command(text, id) {
  const shown = make("pre", {}, text), copy = make("button", {id}, "Copy");
  copy.onclick = async () => {
    getSelection().selectAllChildren(shown);  // for where the clipboard is refused
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
  return make("div", {className: "command"}, shown, copy);
}

// Changes

function changeCard(change) {
  const lines = change.diff.map(line => make("div", {className: {"+": "added", "-": "removed"}[line[0]] || ""}, line));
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
    lines.length && make("pre", {className: "diff"}, ...lines),
    make("p", {}, change.reach, ". ", runs.some(run => run.changes.includes(change.id)) && link),
    list(change.outcomes.map(each => [each.sentence, list(each.evidence)])),
    make("p", {}, make("b", {}, "Next: "), change.advice),
    change.command && command(change.command, `copy-${change.id}`));
}

// Diagrams

function stageBox(stage) {
  return make("div", {className: "stage"}, make("div", {className: stage.changed ? "box changed" : "box", title: stage.at},
    make("code", {}, stage.name), " ", make("small", {}, stage.within && `in ${stage.within}`, stage.changed && ", edited"),
    ...Object.entries(stage.counts).map(([word, count]) => tag(word, `${number(count)} ${word}`))));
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

const way = (label, content) => make("div", {className: "way"}, make("code", {}, label), content);

function fork(stages, depth) {
  const groups = runsOf(stages, stage => stage.branches[depth].label), first = groups[0][0].branches[depth].label;
  const ways = groups.map(group => way(group[0].branches[depth].label, flow(group, depth + 1)));
  const isSkippable = groups.length === 1 && /^((el)?if|else|case|except)\b/.test(first);
  return make("div", {className: "fork"},
    make("div", {className: "ways"}, ...ways, isSkippable && way("otherwise", make("small", {}, "no command"))));
}

function flow(stages, depth = 0) {
  const groups = runsOf(stages, stage => stage.branches[depth]?.fork);
  return make("div", {className: "flow"}, ...groups.map(group => group[0].branches[depth] ? fork(group, depth) : stageBox(group[0])));
}

// Runs

const runs = data.runs.map(([id, workflow, word, stands, where, why, findings, changes], index) =>
  ({index, id, workflow, word, stands, where, why, findings, changes, text: [id, workflow, stands, why, findings].join(" ").toLowerCase()}));

function explainCommand(id) {
  const quoted = /^[\w@%+=:,./-]+$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`;
  return id.startsWith("-") ? `upgrade-check explain ${data.explain} -- ${quoted}` : `upgrade-check explain ${quoted} ${data.explain}`;
}

function runDetails(run) {
  return make("tr", {className: "details"}, make("td", {colSpan: 5},
    make("p", {}, `Stands at: ${run.stands || "an unknown place"} (${run.where})`),
    list(run.findings.length ? run.findings : [run.why].filter(Boolean)),
    data.explain && command(explainCommand(run.id), "copy-explain"),
    data.explain?.includes('"$') && make("small", {}, "Set that variable first. A report never holds a credential.")));
}

function runRows(run, view) {
  const isOpen = view.run === String(run.index), button = make("button", {className: "id", id: `run-${run.index}`}, run.id);
  button.setAttribute("aria-expanded", isOpen);
  const cells = [button, run.workflow, tag(run.word), run.stands, run.why].map(each => make("td", {}, each));
  const row = make("tr", {className: "run"}, ...cells);
  row.onclick = () => {
    button.focus();
    go({...view, run: isOpen ? "" : run.index}, button.id);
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

function showView() {
  const view = currentView(), needle = (view.search || "").toLowerCase();
  const matching = runs.filter(run => (!view.verdict || run.word === view.verdict)
    && (!view.change || run.changes.includes(view.change)) && run.text.includes(needle));
  const limit = Math.max(Number(view.rows) || PAGE, matching.findIndex(run => String(run.index) === view.run) + 1);
  for (const id of FILTERS) if (byId(id).value !== (view[id] || "")) byId(id).value = view[id] || "";
  byId("runs").replaceChildren(...matching.slice(0, limit).flatMap(run => runRows(run, view)));
  byId("shown").textContent = `${number(matching.length)} of ${number(runs.length)} runs`;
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
for (const id of FILTERS) byId(id).oninput = () => filterBy(id);
addEventListener("popstate", showView);
showView();
if (location.hash.length > 1) (byId(`run-${currentView().run}`) || byId("fleet")).scrollIntoView();
