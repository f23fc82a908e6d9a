// Runs the sliders and the lists of cases. Every count is looked up; none is worked out here.

const DATA = JSON.parse(document.getElementById("data").textContent);
const STATES = new Map(DATA.states);
const MOST_LISTED = 500;
const whole = (count) => count.toLocaleString("en");

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function caseEntry(found, list) {
  const entry = element("details", "", list);
  const grades = (values) => (values ? values.join(", ") : "none");
  const graded = found.new ? `old ${grades(found.grades)} · new ${grades(found.new)}` : "score" in found ? `score ${found.score}` : `grades ${grades(found.grades)}`;
  element("summary", `${found.id} · ${found.label ? `labelled ${found.label}` : "no label"} · ${graded}`, entry);
  const facts = [found.side && `Side: ${found.side}.`, found.reason && `Reason: ${found.reason}`, found.tags && `Tags: ${found.tags.join(", ")}.`];
  element("p", facts.filter(Boolean).join(" "), entry);
  element(STATES.has(found.id) ? "pre" : "p", STATES.get(found.id) ?? "The state is not in this report.", entry);
  return entry;
}

// A `total` below zero stands for a count of runs, which says nothing about the number of cases.
function showCases(q, title, wanted, total) {
  const found = (q?.cases_listed ?? []).filter(wanted);
  const shown = found.slice(0, MOST_LISTED);
  const list = document.getElementById("cases-list");
  list.replaceChildren();
  shown.forEach((item, at) => (caseEntry(item, list).open = at === 0));
  const of = Math.max(total, found.length);
  document.getElementById("cases-title").textContent = title;
  document.getElementById("cases-count").textContent = `Cases listed: ${whole(shown.length)}${of > shown.length ? ` of ${whole(of)}` : ""}.`;
  document.getElementById("cases").showModal();
}

function matches({ kind, side, tag }) {
  const sides = side === "sampled" ? ["tuning", "validation"] : [side];
  return (c) =>
    (!kind || (kind === "labelled" ? c.label : c.kinds?.includes(kind))) &&
    (!side || (side === "evidence" ? c.evidence : sides.includes(c.side))) &&
    (tag === undefined || c.tags?.includes(tag));
}

// `high` and `low` are the positions of the yes line and the no line among `q.lines`.
function triedCounts(q, high, low) {
  const [yes, no] = q.chosen.yes_means === "pass" ? ["pass", "fail"] : ["fail", "pass"];
  const isYes = (grade) => grade >= q.lines[high];
  const isNo = (grade) => grade <= q.lines[low] && !isYes(grade);
  return {
    [`false_${yes}`]: [q.false_yes[high], q[`${no}_runs`], (c) => c.label === no && c.grades && isYes(c.range[1])],
    [`false_${no}`]: [(high === low ? q.false_no_on_one_line : q.false_no)[low], q[`${yes}_runs`], (c) => c.label === yes && c.grades && isNo(c.range[0])],
    escalated: [q.escalated[high][low], q.cases, (c) => (c.grades ? !isYes(c.range[0]) && !isNo(c.range[1]) : c.kinds?.includes("escalated"))],
  };
}

function wireSliders(panel, q, redraw) {
  const kinds = q.chosen.yes_means === "pass" ? ["pass", "fail"] : ["fail", "pass"];
  const [high, low] = kinds.map((kind) => panel.querySelector(`input[data-line="${kind}"]`));
  const update = () => {
    const lines = { ...q.chosen };
    for (const input of [high, low]) {
      const value = (lines[`${input.dataset.line}_line`] = q.lines[input.value]);
      input.nextElementSibling.value = Number(value.toFixed(2)) === value ? value.toFixed(2) : `about ${value.toPrecision(4)}`;
      input.setAttribute("aria-valuetext", value);
    }
    for (const [kind, [count, of, wanted]] of Object.entries(triedCounts(q, Number(high.value), Number(low.value)))) {
      const button = panel.querySelector(`[data-tried="${kind}"]`);
      button.textContent = `${whole(count)} of ${whole(of)}`;
      const title = `At these lines: ${button.textContent} ${button.nextElementSibling.textContent}`;
      button.onclick = () => showCases(q, title, (c) => matches({ side: "sampled" })(c) && c.label && wanted(c), kind === "escalated" ? count : -1);
    }
    return lines;
  };
  const reset = () => {
    for (const [input, end] of [[high, q.lines.length - 1], [low, 0]]) {
      const at = q.lines.indexOf(q.chosen[`${input.dataset.line}_line`]);
      Object.assign(input, { min: 0, max: q.lines.length - 1, step: 1, value: at < 0 ? end : at });
    }
    update();
  };
  for (const [moved, other] of [[high, low], [low, high]]) {
    moved.addEventListener("input", () => {
      if (Number(low.value) > Number(high.value)) other.value = moved.value;
      redraw(update());
    });
  }
  panel.querySelector("[data-reset]").onclick = () => (reset(), redraw(q.chosen));
  reset();
}

function wireQuestion(section) {
  const q = DATA.questions[section.dataset.question];
  if (!q) return;
  let lines = q.chosen;
  let frame;
  const draw = () => {
    for (const chart of section.open ? section.querySelectorAll(".chart") : []) {
      const isNew = !chart.data;
      drawChart(chart, q, lines);
      if (isNew) chart.on("plotly_click", ({ points: [{ customdata: id }] }) => id && showCases(q, id, (c) => c.id === id, 1));
    }
  };
  const redraw = (moved = lines) => {
    lines = moved;
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  };
  const panel = section.querySelector(".try");
  if (panel) wireSliders(panel, q, redraw);
  section.addEventListener("toggle", () => redraw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());
  redraw();
}

document.querySelectorAll(".question").forEach(wireQuestion);
for (const chart of document.querySelectorAll("#trade-off .chart")) {
  const draw = () => drawChart(chart, DATA.questions[0]);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}
for (const button of document.querySelectorAll(".count[data-question]")) {
  const { question, title, total } = button.dataset;
  button.onclick = () => showCases(DATA.questions[question], title, matches(button.dataset), Number(total));
}
for (const link of document.querySelectorAll(".summary a")) {
  link.onclick = () => void (document.querySelector(link.hash).open = true);
}
