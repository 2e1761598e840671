// Asks the server for news once a second, and shows it. The chosen jobs are in the address, as #job=UID&job=UID.
import { get, takeToken, update } from "./api.js";
import { showCurves } from "./curves.js";
import { fill, find, say } from "./dom.js";
import { firstJob, listenToList, rowOf, showList, takeRows } from "./list.js";
import { showLog } from "./log.js";
import { showSummary } from "./summary.js";
import { showTimeline } from "./timeline.js";

const MOST_CHOSEN = 8;
const PAUSE = 1000;
const PAUSE_WHILE_LOADING = 100;

let board = { version: -1 };
let jobs = [];
let output;
let wake = () => {};

const addressed = () => new URLSearchParams(location.hash.slice(1)).getAll("job");
const chosen = () => addressed().filter(rowOf).slice(0, MOST_CHOSEN);
const addressOf = (ids) => `#${new URLSearchParams(ids.map((id) => ["job", id]))}`;
const idOf = (entry) => entry?.job.metadata.uid;

function toggle(id) {
  const ids = chosen();
  const next = ids.includes(id) ? ids.filter((other) => other !== id) : [...ids.slice(0, MOST_CHOSEN - 1), id];
  if (next.length) location.hash = addressOf(next);
}

async function fetchJob(id) {
  const known = jobs.find((entry) => idOf(entry) === id)?.transcript;
  const [job, transcript] = await Promise.all([get("job", { id }), update("curves", id, known)]);
  return job && transcript && { job, transcript };
}

async function fetchNews() {
  takeToken();
  board = await get("jobs", { since: board.version });
  takeRows(board);
  if (!chosen().length && firstJob()) history.replaceState(null, "", addressOf([firstJob()]));
  const ids = chosen();
  const lines = ids.length && update("lines", ids[0], ids[0] === idOf(jobs[0]) ? output : undefined);
  const [newOutput, ...newJobs] = await Promise.all([lines, ...ids.map(fetchJob)]);
  // One may have been deleted meanwhile, which the next list will say.
  if (newJobs.every(Boolean) && newOutput !== null) [output, jobs] = [newOutput, newJobs];
}

function show() {
  const row = rowOf(idOf(jobs[0]));
  fill(find("#scope"), board.scope);
  showList(chosen());
  say(find("#empty"), !firstJob() && board.scope && "No jobs yet. Start one with `mlt run` or `mlt submit`.");
  find("#job").hidden = !row;
  if (!row) return;
  const { status = {} } = jobs[0].job;
  showSummary(row, status);
  showCurves(jobs);
  showTimeline(Date.parse(row.created), status);
  showLog(row.id, output);
}

async function refresh() {
  try {
    await fetchNews();
    say(find("#problem"), board.problem);
    show();
    return jobs.some(({ transcript }) => transcript.loading) ? PAUSE_WHILE_LOADING : PAUSE;
  } catch (error) {
    say(find("#problem"), error.message);
    board.version = -1;
    return PAUSE;
  }
}

listenToList(show, toggle);
find("#logarithmic").addEventListener("change", show);
find("#log-filter").addEventListener("input", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
addEventListener("hashchange", () => wake());
document.addEventListener("visibilitychange", () => wake());

for (let first = true; ; first = false) {
  const woken = new Promise((resolve) => {
    wake = resolve;
  });
  if (first || !document.hidden) setTimeout(wake, await refresh());
  await woken;
}
