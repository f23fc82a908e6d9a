"use strict";
// Each chart is a function from a question's data, and the lines on show, to Plotly's input.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in hover text.
const plainText = (text) => text.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
const gradeAxis = (text) => ({ title: { text }, range: [-0.02, 1.02] });
const BY_LABEL = [
  { bad: true, name: "labelled fail", tone: "fail", symbol: "x" },
  { bad: false, name: "labelled pass", tone: "pass", symbol: "circle" },
];

function lineShapes(lines, axis) {
  const across = axis === "x" ? "y" : "x";
  return ["pass", "fail"]
    .filter((kind) => lines && lines[`${kind}_line`] !== null)
    .map((kind) => ({
      type: "line", [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1,
      [`${axis}0`]: lines[`${kind}_line`], [`${axis}1`]: lines[`${kind}_line`],
      line: { color: colour(kind), width: 1.5, dash: kind === "pass" ? "dash" : "dot" },
      label: {
        text: kind, font: { size: 11, color: colour(kind) }, textposition: kind === "pass" ? "end" : "middle",
        textangle: 0, ...(axis === "x" ? { xanchor: "left", yanchor: "top" } : { xanchor: "right", yanchor: "bottom" }),
      },
    }));
}

const diagonal = () => ({ type: "line", x0: 0, y0: 0, x1: 1, y1: 1, layer: "below", line: { color: colour("muted"), width: 1 } });
const thinned = (points) => (points.of > points.ids.length ? ` (${points.ids.length} of ${points.of.toLocaleString("en")}, evenly picked)` : "");

function caseTraces(points, x, y, extra = () => ({})) {
  return BY_LABEL.map(({ bad, name, tone, symbol }) => {
    const pick = (values) => values.filter((_, at) => points.bad[at] === bad);
    return {
      name, mode: "markers", x: pick(x), y: pick(y), customdata: pick(points.ids), text: pick(points.ids).map(plainText),
      hovertemplate: "%{text}: %{y}<extra></extra>", marker: { color: colour(tone), symbol, size: 6, opacity: 0.8 },
      ...extra(pick, colour(tone)),
    };
  });
}

const CHARTS = {
  rates(q, lines) {
    const styles = [
      ["agreement", "agreement", "muted", "solid"],
      ["false_pass_rate", "false passes", "fail", "dash"],
      ["false_fail_rate", "false fails", "pass", "dot"],
    ];
    const traces = styles.flatMap(([key, name, tone, dash]) => {
      const edge = { x: q.lines, mode: "lines", line: { width: 0 }, showlegend: false, hoverinfo: "skip", legendgroup: key };
      return [
        { ...edge, y: q.rates[key].low },
        { ...edge, y: q.rates[key].high, fill: "tonexty", fillcolor: `${colour(tone)}30` },
        { x: q.lines, y: q.rates[key].value, name, mode: "lines", legendgroup: key, line: { color: colour(tone), dash }, hovertemplate: "%{y:.1%}" },
      ];
    });
    return [traces, { xaxis: gradeAxis("cutoff"), yaxis: { tickformat: ".0%", range: [-0.02, 1.08] }, hovermode: "x unified", shapes: lineShapes(lines, "x") }];
  },

  bins(q, lines) {
    // As shares of each label's runs, or a rare label would not be seen at all.
    const traces = ["all", "pass", "fail"].filter((label) => label in q.bins).map((label) => {
      const counts = q.bins[label];
      const runs = counts.reduce((sum, count) => sum + count, 0);
      const color = colour(label === "fail" ? "fail" : "pass");
      return {
        type: "bar", name: `labelled ${label} (${runs.toLocaleString("en")})`, showlegend: label !== "all", width: 1 / counts.length,
        x: counts.map((_, at) => (at + 0.5) / counts.length), y: counts.map((count) => (count ? count / runs : null)),
        text: counts, textposition: "none", hovertemplate: "%{text} runs<extra></extra>",
        marker: { color, line: { color, width: 1 }, pattern: { shape: label === "fail" ? "/" : "", size: 5, solidity: 0.4 } },
      };
    });
    const threshold = { type: "line", yref: "paper", y0: 0, y1: 1, x0: q.threshold, x1: q.threshold, line: { color: colour("muted"), dash: "dash" } };
    const shapes = "threshold" in q ? [threshold] : lineShapes(lines, "x");
    return [traces, { barmode: "overlay", xaxis: gradeAxis("grade"), yaxis: { title: { text: "share of runs" }, tickformat: ".0%" }, shapes }];
  },

  escalation(q, lines) {
    const z = q.lines.map((_, low) => q.lines.map((_, high) => (high < low ? null : (100 * q.escalated[high][low]) / q.cases)));
    const [yes, no] = lines.yes_means === "pass" ? ["pass", "fail"] : ["fail", "pass"];
    const traces = [
      { type: "heatmap", x: q.lines, y: q.lines, z, zmin: 0, zmax: 100, colorscale: "Cividis", hoverongaps: false, colorbar: { thickness: 10, outlinewidth: 0 }, hovertemplate: `${yes} line %{x}, ${no} line %{y}: %{z:.1f}<extra></extra>` },
      { x: [lines[`${yes}_line`]], y: [lines[`${no}_line`]], name: "the lines", showlegend: true, mode: "markers", hoverinfo: "skip", marker: { size: 11, color: "#fff", line: { color: "#000", width: 2 } } },
    ];
    return [traces, { xaxis: gradeAxis(`${yes} line`), yaxis: gradeAxis(`${no} line`) }];
  },

  spread(q, lines) {
    const s = q.spread;
    const range = (pick, color) => ({
      showlegend: Boolean(lines),
      error_y: { color, width: 0, thickness: 1, array: pick(s.maximum.map((v, at) => v - s.mean[at])), arrayminus: pick(s.minimum.map((v, at) => s.mean[at] - v)) },
    });
    const layout = { xaxis: { title: { text: `cases by mean grade${thinned(s)}` }, showticklabels: false }, yaxis: gradeAxis("grade"), shapes: lineShapes(lines, "y") };
    return [caseTraces(s, s.ids.map((_, at) => at), s.mean, range), layout];
  },

  reliability(q) {
    const bins = q.reliability.filter((bin) => bin.count);
    const most = Math.max(...bins.map((bin) => bin.count));
    const trace = {
      x: bins.map((bin) => bin.mean_grade), y: bins.map((bin) => bin.yes_rate), text: bins.map((bin) => bin.count), mode: "markers",
      marker: { color: colour("pass"), size: bins.map((bin) => 6 + 16 * Math.sqrt(bin.count / most)) }, cliponaxis: false,
      hovertemplate: "%{text} runs near %{x:.2f}: %{y:.0%} labelled yes<extra></extra>",
    };
    return [[trace], { xaxis: gradeAxis("mean grade (larger dots hold more runs)"), yaxis: gradeAxis("share labelled yes"), shapes: [diagonal()] }];
  },

  brier(q) {
    const bars = [["grader", q.brier], ["recalibrated", q.recalibrated], ["constant guess", q.baseline_brier]].filter(([, value]) => value !== null);
    const trace = {
      type: "bar", orientation: "h", width: 0.45, y: bars.map(([name, value]) => `${name}: ${value.toPrecision(2)} `), x: bars.map(([, value]) => value), hoverinfo: "skip",
      marker: { color: bars.map(([name]) => colour(name === "constant guess" ? "muted" : "pass")) },
      error_x: { color: colour("text"), array: [q.brier_high - q.brier], arrayminus: [q.brier - q.brier_low], visible: q.brier !== null },
    };
    return [[trace], { yaxis: { autorange: "reversed" }, xaxis: { rangemode: "tozero" } }];
  },

  changes(q) {
    const shown = Object.entries(q.changes).filter(([name, c]) => c.change !== null && !["brier", "variance"].includes(name));
    const each = (value) => shown.map(([name, change]) => value(change, name));
    const trace = {
      y: each((_, name) => name.replaceAll("_", " ")), x: each((c) => 100 * c.change), mode: "markers", hovertemplate: "%{x:+.1f}<extra></extra>",
      marker: { size: 11, symbol: each((c) => (c.worse ? "x" : "circle")), color: each((c) => colour(c.worse ? "fail" : "pass")) },
      error_x: { color: colour("muted"), array: each((c) => 100 * (c.high - c.change)), arrayminus: each((c) => 100 * (c.change - c.low)) },
    };
    return [[trace], { yaxis: { autorange: "reversed" }, xaxis: { title: { text: "points" }, zeroline: true, zerolinecolor: colour("text") } }];
  },

  points(q) {
    const shapes = [diagonal(), ...lineShapes(q.old_lines, "x"), ...lineShapes(q.new_lines, "y")];
    return [caseTraces(q.points, q.points.old, q.points.new), { xaxis: gradeAxis(`old grade${thinned(q.points)}`), yaxis: gradeAxis("new grade"), shapes }];
  },
};

function drawChart(element, q, lines) {
  const [traces, layout] = CHARTS[element.dataset.chart](q, lines);
  const axis = (own) => ({ gridcolor: colour("rule"), zeroline: false, automargin: true, fixedrange: true, ...own });
  return Plotly.react(element, traces, {
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)", font: { color: colour("text"), family: "system-ui, sans-serif" },
    margin: { l: 45, r: 12, t: 30, b: 40 }, legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: colour("panel"), font: { color: colour("text") } },
    ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis),
  }, { displayModeBar: false, responsive: true });
}
