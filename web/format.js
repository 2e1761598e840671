const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** The two largest units, as the commands show them. */
export function duration(milliseconds) {
  if (milliseconds > 0 && milliseconds < 995) return `${Math.ceil(milliseconds)}ms`;
  if (milliseconds < 9950) return `${Number((Math.max(milliseconds, 0) / 1000).toFixed(1))}s`;
  const seconds = Math.round(milliseconds / 1000);
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  const [[large, largeSize], [small, smallSize] = []] = UNITS.slice(first);
  const rest = Math.floor((seconds % largeSize) / smallSize);
  return `${Math.floor(seconds / largeSize)}${large}${rest ? `${rest}${small}` : ""}`;
}

export const age = (timestamp) => duration(Math.floor((Date.now() - Date.parse(timestamp)) / 1000) * 1000);

const COUNT = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
export const count = (value) => COUNT.format(value);
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value) {
  const rounded = Number(value.toPrecision(4));
  return rounded && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6) ? rounded.toExponential() : `${rounded}`;
}

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const moment = (milliseconds) => MOMENT.format(milliseconds);

export const hasEnded = (phase) => ["Succeeded", "Failed", "Suspended"].includes(phase);
