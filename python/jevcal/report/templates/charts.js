"use strict";

// Draws the figures that Python made, in the page's colours and with the lines on show.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function themed(value, colours, isColour = false) {
  if (Array.isArray(value)) return value.map((item) => themed(item, colours, isColour));
  if (value === null || typeof value !== "object") return isColour && value in colours ? colour(colours[value]) : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, themed(item, colours, key.endsWith("color"))]));
}

function moveLines({ data, layout }, lines) {
  for (const shape of layout.shapes?.filter((each) => each.name) ?? []) {
    const [kind, axis] = shape.name.split(" ");
    const at = lines[`${kind}_line`];
    Object.assign(shape, { [`${axis}0`]: at ?? 0, [`${axis}1`]: at ?? 0, visible: at !== null });
  }
  for (const trace of data.filter((each) => each.meta)) {
    [trace.x, trace.y] = trace.meta.map((kind) => [lines[`${kind}_line`]]);
  }
}

function drawChart(element, q, lines) {
  const figure = themed(q.figures[element.dataset.chart], DATA.colours);
  if (lines) moveLines(figure, lines);
  return Plotly.react(element, figure.data, figure.layout, { displayModeBar: false, responsive: true });
}
