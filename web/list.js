// The list of jobs.
import { bar, fill, find, make, say } from "./dom.js";
import { age, count, counted, hasEnded } from "./format.js";

const PAGE = 100;
const GROUPS = {
  All: () => true,
  Active: (row) => !hasEnded(row.phase),
  Failed: (row) => row.phase === "Failed",
  Succeeded: (row) => row.phase === "Succeeded",
};

const rows = new Map();
let sorted = [];
let group = "All";
let limit = PAGE;

export const firstJob = () => sorted[0]?.id;
export const originOf = (row) => (row.local ? "this machine" : row.namespace);
export const rowOf = (id) => rows.get(id);

const descending = (a, b) => (a < b) - (a > b);
const inOrder = (a, b) =>
  hasEnded(a.phase) - hasEnded(b.phase) || descending(a.created, b.created) || descending(b.name, a.name);

export function takeRows({ jobs, whole }) {
  if (whole) rows.clear();
  for (const row of jobs) rows.set(row.id, row);
  if (whole || jobs.length) sorted = [...rows.values()].sort(inOrder);
}

function stateOf(row) {
  if (row.phase !== "Running" || row.step === undefined) return row.phase;
  return row.total ? `${Math.min(Math.floor((100 * row.step) / row.total), 100)}%` : `step ${count(row.step)}`;
}

function item(row, chosen) {
  const place = chosen.indexOf(row.id);
  const details = [originOf(row), `${age(row.created)} ago`, row.restarts && counted(row.restarts, "restart")];
  const link = make(
    "a",
    { href: `#${new URLSearchParams({ job: row.id })}`, title: row.message ?? "" },
    make("span.name", {}, row.name),
    make("span.state", { ariaLabel: row.phase }, stateOf(row)),
    make("span.details", {}, details.filter(Boolean).join(" · ")),
    row.phase === "Running" && row.total && bar(row.step / row.total),
  );
  const box = make("input", {
    type: "checkbox",
    value: row.id,
    checked: place >= 0,
    title: "Overlay its curves",
    ariaLabel: `Overlay the curves of ${row.name}`,
  });
  return make("li", { className: `${row.phase} series-${place}`, ariaCurrent: place === 0 ? "true" : null }, box, link);
}

/** `chosen` is the job that is shown, and then those that are overlaid. */
export function showList(chosen) {
  const words = find("#filter").value.toLowerCase().split(/\s+/);
  const named = sorted.filter((row) => words.every((word) => `${row.name} ${originOf(row)}`.includes(word)));
  const buttons = Object.entries(GROUPS).map(([name, holds]) =>
    make(
      "button",
      { type: "button", value: name, ariaPressed: name === group },
      name,
      make("small", {}, count(named.filter(holds).length)),
    ),
  );
  fill(find("#phases"), ...buttons);
  const matching = named.filter(GROUPS[group]);
  fill(find("#jobs"), ...matching.slice(0, limit).map((row) => item(row, chosen)));
  say(find("#more"), matching.length > limit && `Show more of ${count(matching.length)}`);
}

export function listenToList(redraw, toggle) {
  find("#filter").addEventListener("input", redraw);
  find("#phases").addEventListener("click", (event) => {
    group = event.target.closest("button")?.value ?? group;
    redraw();
  });
  find("#more").addEventListener("click", () => {
    limit += PAGE;
    redraw();
  });
  find("#jobs").addEventListener("change", (event) => toggle(event.target.value));
}
