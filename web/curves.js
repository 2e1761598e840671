// One chart for each metric, with a line for each chosen job.
import { fill, find, make, say } from "./dom.js";
import { count, number } from "./format.js";

const FEW_POINTS = 40;
const TOOLTIP = { backgroundColor: "#232a3a", multiKeyBackground: "transparent", padding: 8, boxPadding: 2 };
const charts = new Map();
let drawn = [];

const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** The mean as a line, over a band from the least to the greatest of the values that each point stands for. */
function datasets(label, place, { points }) {
  const own = color(`series-${place}`);
  const column = (index) => points.map((point) => ({ x: point[0], y: point[index] }));
  const pale = `${own}30`;
  const edge = { borderWidth: 1, borderColor: pale, backgroundColor: pale, pointRadius: 0, order: 1 };
  const line = { borderColor: own, backgroundColor: own, borderWidth: 1.75, borderJoinStyle: "round" };
  return [
    { ...line, label, data: column(1), pointRadius: points.length < FEW_POINTS ? 2 : 0 },
    { ...edge, data: column(2) },
    { ...edge, data: column(3), fill: "-1" },
  ];
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

// Jobs have their points at different steps, so take each line's nearest.
Chart.Interaction.modes.eachLine = (chart, { x }) =>
  chart.getSortedVisibleDatasetMetas().flatMap(({ data, index: datasetIndex }) => {
    const isBand = !chart.data.datasets[datasetIndex].label;
    if (isBand || !data.length || x < data[0].x - 10 || x > data.at(-1).x + 10) return [];
    const distances = data.map((element) => Math.abs(element.x - x));
    const index = distances.indexOf(Math.min(...distances));
    return [{ element: data[index], datasetIndex, index }];
  });

const LOGARITHMIC = {
  type: "logarithmic",
  bounds: "data",
  afterBuildTicks(scale) {
    const within = scale.ticks.filter(({ value }) => value >= scale.min && value <= scale.max);
    const starting = (digits) => within.filter(({ value }) => digits.includes(value.toExponential(0)[0]));
    const roundest = ["1", "125", "123456789"].map(starting).find((ticks) => ticks.length >= 3);
    scale.ticks = roundest ?? [{ value: scale.min }, { value: scale.max }];
  },
};

function options(axis) {
  const scale = (ticks) => ({
    grid: { color: color("line"), drawBorder: false, tickLength: 0 },
    ticks: { color: color("quiet"), padding: 6, maxRotation: 0, maxTicksLimit: 6, ...ticks },
  });
  const callbacks = {
    title: ([{ raw }]) => `${axis} ${count(axis === "step" ? Math.round(raw.x) : raw.x)}`,
    label: ({ dataset, raw }) => ` ${dataset.label}: ${number(raw.y)}`,
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    interaction: { mode: "eachLine" },
    plugins: {
      legend: { display: false },
      tooltip: { ...TOOLTIP, callbacks },
    },
    scales: {
      x: { ...scale({ callback: count }), type: "linear" },
      y: { ...scale({ callback: number }), ...(find("#logarithmic").checked && LOGARITHMIC) },
    },
  };
}

function addChart(key) {
  const canvas = make("canvas", { role: "img", ariaLabel: key });
  const figure = make("figure", {}, make("figcaption", {}), make("div", {}, canvas));
  find("#charts").append(figure);
  charts.set(key, { figure, chart: new Chart(canvas, { type: "line" }) });
  return charts.get(key);
}

function draw(key, lines) {
  const { figure, chart } = charts.get(key) ?? addChart(key);
  const { name, axis, points } = lines[0].curve;
  const broken = lines.find(({ curve }) => "brokenAt" in curve);
  fill(
    figure.firstChild,
    make("strong", {}, name),
    make("span.quiet", {}, `by ${axis}`),
    broken && make("span.broken", {}, `${broken.label}: not a number at ${axis} ${count(broken.curve.brokenAt)}`),
    points.length && make(`b.series-${lines[0].place}`, {}, number(points.at(-1)[1])),
  );
  chart.data.datasets = lines.flatMap(({ label, place, curve }) => datasets(label, place, curve));
  chart.options = options(axis);
  chart.update();
}

function showLegend(jobs) {
  const valuesOf = ({ job }) => job.spec?.hyperparameters ?? {};
  const text = (entry, name) => JSON.stringify(valuesOf(entry)[name]);
  const names = new Set(jobs.flatMap((entry) => Object.keys(valuesOf(entry))));
  const differing = [...names].filter((name) => jobs.some((entry) => text(entry, name) !== text(jobs[0], name)));
  const items = jobs.map((entry, place) => {
    const values = differing.filter((name) => text(entry, name)).map((name) => `${name}=${text(entry, name)}`);
    return make("li", {}, make(`i.series-${place}`, {}), make("b", {}, entry.job.metadata.name), values.join(" "));
  });
  fill(find("#legend"), ...(jobs.length > 1 ? items : [make("li", {}, "Tick other jobs to overlay their curves")]));
}

function noteFor(transcripts) {
  if (transcripts.some(({ loading }) => loading)) return "Reading the output…";
  return !charts.size && "No metrics yet. Lines of output such as “step=12 loss=0.3” become curves.";
}

/** `jobs` are {job, transcript}. Charts are drawn again only if their data or their look has changed. */
export function showCurves(jobs) {
  const inputs = [color("line"), find("#logarithmic").checked, ...jobs.map(({ transcript }) => transcript.curves)];
  if (inputs.length !== drawn.length || inputs.some((input, index) => input !== drawn[index])) {
    drawn = inputs;
    const lines = jobs.flatMap(({ job, transcript }, place) =>
      transcript.curves.map((curve) => ({ label: job.metadata.name, place, curve })),
    );
    const byMetric = Map.groupBy(lines, ({ curve }) => `${curve.name} by ${curve.axis}`);
    for (const [key, { figure, chart }] of charts) {
      if (byMetric.has(key)) continue;
      chart.destroy();
      figure.remove();
      charts.delete(key);
    }
    for (const [key, own] of byMetric) draw(key, own);
  }
  showLegend(jobs);
  say(find("#curves-note"), noteFor(jobs.map(({ transcript }) => transcript)));
}
