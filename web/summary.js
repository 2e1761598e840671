// Where a job stands and why, and its GPUs.
import { bar, fill, find, make, say } from "./dom.js";
import { age, count, counted, duration } from "./format.js";
import { originOf } from "./list.js";

function fact(label, value, detail) {
  return value && make("div", {}, make("dt", {}, label), make("dd", {}, value, detail && make("small", {}, detail)));
}

function facts({ phase, progress = {}, checkpoint, restarts = 0, nodes, startTime, completionTime }) {
  const { step, total, rate, secondsLeft, goodput } = progress;
  const running = phase === "Running";
  const pace = rate >= 1 ? `${count(Number(rate.toPrecision(3)))} steps/s` : `${duration(1000 / rate)} a step`;
  const lag = checkpoint?.lagSeconds ? `, the store is ${duration(1000 * checkpoint.lagSeconds)} behind` : "";
  return [
    fact("Step", step !== undefined && count(step), total && `of ${count(total)}`),
    running && secondsLeft !== undefined
      ? fact("Time left", duration(1000 * secondsLeft), pace)
      : fact("Pace", running && rate && pace),
    fact("Took", startTime && completionTime && duration(Date.parse(completionTime) - Date.parse(startTime))),
    fact("Goodput", goodput !== undefined && `${Math.floor(100 * goodput)}%`, "of the time is kept work"),
    fact(
      "Checkpoint",
      checkpoint && (checkpoint.step === undefined ? "saved" : `step ${count(checkpoint.step)}`),
      checkpoint?.time && `${age(checkpoint.time)} ago${lag}`,
    ),
    fact("Nodes", nodes, counted(restarts, "restart")),
  ];
}

function notes({ phase, message = "The operator has not seen this job yet.", notice, conditions = [], output }) {
  const tone = { Failed: ".note.bad", Running: "", Succeeded: "" }[phase] ?? ".note";
  const fragile = conditions.find(({ type, status }) => type === "Durable" && status === "False");
  return [
    make(`p${tone}`, {}, message, phase === "Succeeded" && output && ` Its output goes to ${output}`),
    fragile && make("p.note", {}, fragile.message),
    notice && make("p.note", {}, notice),
  ];
}

function showFailure({ phase, lastFailure: failure }) {
  // Once the job trains again, the timeline tells of it.
  find("#failure").hidden = !failure || ["Running", "Succeeded", "Suspended"].includes(phase);
  if (!failure) return;
  const where = ["rank", "node"].filter((key) => key in failure).map((key) => `${key} ${failure[key]}`);
  const code = "exitCode" in failure ? [`exit code ${failure.exitCode}`] : [];
  fill(find("#failure h2"), phase === "Failed" ? "Why it failed" : "Its last failure");
  fill(find("#failure p"), [failure.reason, ...where, ...code].join(" · "));
  say(find("#failure pre"), failure.output || failure.message);
}

function showGpus(gpus = []) {
  const gibibytes = (mebibytes) => (mebibytes / 1024).toFixed(1);
  const cards = gpus.map(({ node, utilization, memoryMiB, totalMiB }, index) =>
    make(
      "li",
      {},
      make("strong", {}, `Node ${node}, GPU ${index - gpus.findIndex((gpu) => gpu.node === node)}`),
      ...(utilization === undefined ? [] : [make("span", {}, `${utilization}% busy`), bar(utilization / 100)]),
      ...(totalMiB && memoryMiB !== undefined
        ? [make("span", {}, `${gibibytes(memoryMiB)} of ${gibibytes(totalMiB)} GiB`), bar(memoryMiB / totalMiB)]
        : []),
    ),
  );
  find("#gpus").hidden = !gpus.length;
  fill(find("#gpus ul"), ...cards);
}

export function showSummary(row, status) {
  document.title = `${row.name} · mlt`;
  fill(find("#name"), row.name);
  fill(find("#phase"), status.phase ?? row.phase);
  find("#phase").className = `badge ${status.phase ?? row.phase}`;
  fill(find("#origin"), originOf(row));
  fill(find("#notes"), ...notes(status));
  fill(find("#facts"), ...facts(status));
  showFailure(status);
  showGpus(status.progress?.gpus);
}
