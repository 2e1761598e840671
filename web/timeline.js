// Where a job's time went: its attempts, the gaps between them, and its checkpoints.
import { fill, find, make, percent } from "./dom.js";
import { count, duration, hasEnded, moment } from "./format.js";

const KINDS = { waiting: "Waiting", startup: "Start-up", kept: "Kept work", lost: "Lost work", recovery: "Recovery" };

/** The times at which an attempt's start-up, its kept work and its lost work end. */
function partsOf({ startedAt, trainingAt, keptUntil, endedAt }, now) {
  const end = endedAt ?? now;
  // A script that prints no step has no start-up to tell apart, if anything of its work was kept.
  const training = trainingAt ?? (keptUntil > startedAt ? startedAt : end);
  return { startup: training, kept: Math.max(keptUntil ?? end, training), lost: end };
}

/** Spans of {kind, from, to, attempt} that cover the job's life, as far back as its history goes. */
function spansOf(history, createdAt, now, ended) {
  const spans = [];
  let from = history[0]?.attempt ? history[0].startedAt : Math.min(createdAt, history[0]?.startedAt ?? now);
  let gap = "waiting";
  const extend = (kind, to, attempt) => {
    if (to > from) spans.push({ kind, from, to, attempt });
    from = Math.max(from, to);
  };
  for (const entry of history) {
    extend(gap, entry.startedAt);
    for (const [kind, to] of Object.entries(partsOf(entry, now))) extend(kind, to, entry.attempt);
    gap = entry.reason ? "recovery" : "waiting";
  }
  if (!ended) extend(gap, now);
  return spans;
}

function timeIn(spans, kind) {
  const total = spans.reduce((sum, span) => sum + (span.kind === kind ? span.to - span.from : 0), 0);
  return total ? duration(total) : "";
}

function attemptRow(entry, spans) {
  const own = spans.filter((span) => span.attempt === entry.attempt);
  const times = ["startup", "kept", "lost"].map((kind) => timeIn(own, kind));
  const cells = [`${entry.attempt}`, `${entry.nodes}`, moment(entry.startedAt), ...times, entry.cause];
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
}

export function showTimeline(createdAt, { phase, history = [], gang = {} }) {
  const checkpoints = gang.checkpoints ?? [];
  const ended = hasEnded(phase);
  // A run that was killed never wrote its end down.
  const known = [
    ...history.map((entry) => entry.trainingAt ?? entry.startedAt),
    ...checkpoints.map(({ time }) => time),
  ];
  const spans = spansOf(history, createdAt, ended ? Math.max(createdAt, ...known) : Date.now(), ended);
  find("#timeline").hidden = !spans.length;
  if (!spans.length) return;

  const [start, end] = [spans[0].from, spans.at(-1).to];
  const share = (time) => percent((time - start) / (end - start));
  const pieces = spans.map(({ kind, from, to }) =>
    make(`span.${kind}`, { title: `${KINDS[kind]}: ${duration(to - from)}`, style: { flexGrow: to - from } }),
  );
  const marks = checkpoints
    .filter(({ time }) => time >= start)
    .map(({ time, step }) =>
      make("span.checkpoint", {
        title: `Checkpoint${step >= 0 ? ` of step ${count(step)}` : ""}, ${moment(time)}`,
        style: { left: share(time) },
      }),
    );
  const key = (kind, ...words) => make("li", {}, make(`i.${kind}`, {}), ...words);
  const totals = Object.entries(KINDS).map(
    ([kind, label]) => timeIn(spans, kind) && key(kind, label, make("b", {}, timeIn(spans, kind))),
  );
  fill(find("#timeline .legend"), ...totals, marks.length && key("checkpoint", "Checkpoint"));
  fill(find("#timeline .marks"), ...marks);
  fill(find("#timeline .track"), ...pieces);
  fill(find("#timeline .ends"), make("span", {}, moment(start)), make("span", {}, ended ? moment(end) : "now"));
  fill(find("#timeline tbody"), ...history.map((entry) => attemptRow(entry, spans)).reverse());
  find("#timeline table").hidden = !history.length;
}
