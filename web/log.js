// The end of a job's output. It holds still while it is being read.
import { fill, find } from "./dom.js";
import { counted } from "./format.js";

let shown;

export function showLog(id, { lines, problem }) {
  const log = find("#log");
  const filter = find("#log-filter").value;
  const scrolledUp = log.scrollHeight - log.scrollTop - log.clientHeight > 8;
  const selected = !getSelection().isCollapsed && log.contains(getSelection().anchorNode);
  const paused = shown === `${id} ${filter}` && (scrolledUp || selected);
  const matching = lines.filter((line) => line.includes(filter));
  const extent = `${filter ? `${matching.length} of the` : "The"} last ${counted(lines.length, "line")}`;
  fill(find("#log-note"), problem ?? (paused ? "Paused while you read" : lines.length ? extent : "Nothing yet"));
  if (paused) return;
  shown = `${id} ${filter}`;
  fill(log, matching.join("\n"));
  log.scrollTop = log.scrollHeight;
}
