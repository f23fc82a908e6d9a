// Handles keys, shows questions and calls the server. The page moves on only after a reply.

const TOKEN = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const trail = [];
let state = { settles: false, change: null };
let current = 0;
let busy = false;

async function ask(action, body) {
  let problem;
  try {
    const response = await fetch(`/api/${action}`, {
      method: "POST",
      headers: { "X-Jevcal-Token": TOKEN },
      body: JSON.stringify({ key: state.change?.key, settles: state.settles, ...body }),
    });
    const reply = await response.json();
    if (response.ok) return reply;
    problem = reply.error;
  } catch {
    problem = "The server is not answering, so that was not saved. Every earlier answer is on disk: run jevcal review --web again.";
  }
  byId("error").textContent = problem[0].toUpperCase() + problem.slice(1);
  byId("error").hidden = false;
  return null;
}

// A key that comes while the page is waiting is dropped: it would answer a change not yet seen.
async function act(action, body = {}, { goingBack = false } = {}) {
  if (busy) return;
  busy = document.body.dataset.busy = true;
  const next = await ask(action, body);
  if (next) show(next, { answered: action === "answer", goingBack });
  busy = document.body.dataset.busy = false;
}

function show(next, { answered, goingBack }) {
  const moved = next.change?.key !== state.change?.key || next.settles !== state.settles;
  if (moved && state.change && !state.settles && !goingBack) trail.push(state.change.key);
  if (goingBack && trail.at(-1) === next.change?.key) trail.pop();
  state = next;
  byId("error").hidden = true;
  if (moved || answered) byId("reason").value = "";
  if (!state.change) drawEnd();
  else if (moved) {
    const key = state.change.key;
    drawChange(state.change, byId("change"), (section) => ask("section", { key, section }));
    scrollTo(0, 0);
  }
  const questions = state.change?.questions ?? [];
  const firstOpen = questions.findIndex((question) => question.answer === null);
  current = firstOpen >= 0 ? firstOpen : moved ? 0 : Math.min(current + 1, questions.length - 1);
  drawSide();
}

function drawEnd() {
  const left = state.settles ? state.disputes : state.waiting;
  const place = byId("change");
  place.replaceChildren(element("h1", "", left ? "Only skipped changes are left." : state.settles ? "Nothing is disputed." : "Your queue is done."));
  if (left) element("button", "", `Show the ${left} skipped again`, place).onclick = () => act("again");
  else if (!state.settles) element("p", "", `Stop the server with Ctrl-C. Next: ${state.next}.`, place);
}

function choicesOf(question) {
  if (question.options.length) return question.options.map(([word, title], at) => ({ word, title, key: at < 9 ? `${at + 1}` : "" }));
  const [yes, no] = question.yes_means === "pass" ? ["pass", "fail"] : ["fail", "pass"];
  const meaning = { [yes]: "yes", [no]: "no" };
  return ["pass", "fail"].map((word) => ({ word, title: `${word[0].toUpperCase()}${word.slice(1)} (${meaning[word]})`, key: word[0] }));
}

function drawQuestion(question, at) {
  const card = element("div", at === current ? "question current" : "question");
  element("div", "muted", question.id, card);
  element("p", "", question.text, card);
  question.criteria.forEach(([answer, meaning]) => element("p", "muted criterion", `${answer}: ${meaning}`, card));
  question.opinions.forEach((opinion) => element("p", "opinion", opinion, card));
  const row = element("div", "choices", "", card);
  for (const { word, title, key } of choicesOf(question)) {
    const button = element("button", word === "fail" ? "fail" : "", "", row);
    button.append(...(key ? [element("kbd", "", key), " "] : []), title);
    button.setAttribute("aria-pressed", question.answer === word);
    button.onclick = () => answer({ [question.id]: word });
  }
  if (question.can_pass) {
    const button = element("button", "", "", row);
    button.append(element("kbd", "", "x"), " Does not apply");
    button.onclick = () => doesNotApply(question);
  }
  return card;
}

function drawProgress({ question, bars, agreement }) {
  const part = element("div");
  element("h2", "", question, part);
  for (const [text, have, needed] of bars) {
    Object.assign(element("progress", "", "", element("label", "", text, part)), { max: needed || 1, value: needed ? have : 0 });
  }
  element("div", "muted", agreement, part);
  return part;
}

function drawSide() {
  byId("reviewer").textContent = `Reviewing as ${state.reviewer}`;
  byId("round").textContent = state.round;
  byId("waiting").textContent = state.waiting.toLocaleString("en");
  byId("disputed").textContent = state.disputes.toLocaleString("en");
  byId("queue").setAttribute("aria-current", !state.settles);
  byId("disputes").setAttribute("aria-current", state.settles);
  byId("answering").hidden = !state.change;
  byId("whole-change").hidden = !state.change?.asks_first;
  byId("asks-first").textContent = state.change?.asks_first ?? "";
  byId("other").setAttribute("aria-pressed", (state.change?.questions ?? []).some(isAnsweredOther));
  byId("questions").replaceChildren(...(state.change?.questions ?? []).map(drawQuestion));
  byId("progress").replaceChildren(...state.progress.map(drawProgress));
  const about = state.previous ?? state.change;
  const saved = state.previous ? [element("div", "muted", `Saved ${about.id}.`)] : [];
  byId("revealed").replaceChildren(...saved, ...(about?.revealed ?? []).map((text) => element("p", "", text)));
}

const answer = (verdicts) => act("answer", { verdicts, reason: byId("reason").value });

function doesNotApply(question) {
  if (question?.can_pass) act("answer", { verdicts: { [question.id]: "pass" }, reason: byId("reason").value || "does not apply" });
}

const isAnsweredOther = (question) => question.other_word !== null && question.answer === question.other_word;

// One question takes the answer, and the server gives it to those that are still open.
function stopForOtherReason() {
  const able = (state.change?.questions ?? []).filter((question) => question.other_word);
  const question = able.find((each) => each.answer === null) ?? able.find((each) => each.answer !== "fail") ?? able[0];
  if (question) answer({ [question.id]: question.other_word });
}

function allPass() {
  const passable = (state.change?.questions ?? []).filter((question) => question.can_pass);
  const open = passable.filter((question) => question.answer === null);
  // A fail that was just given stays.
  const chosen = open.length ? open : state.change?.questions.some((question) => question.answer === null) ? [] : passable;
  if (chosen.length) answer(Object.fromEntries(chosen.map((question) => [question.id, "pass"])));
}

function choose(key) {
  const question = state.change?.questions[current];
  if (!question) return;
  const byVerdict = question.can_pass && { p: "pass", f: "fail" }[key];
  const word = choicesOf(question).find((choice) => choice.key === key)?.word ?? byVerdict;
  if (word) answer({ [question.id]: word });
}

function moveBy(step) {
  current = Math.max(0, Math.min(current + step, (state.change?.questions.length ?? 1) - 1));
  drawSide();
}

const KEYS = {
  a: allPass,
  o: stopForOtherReason,
  x: () => doesNotApply(state.change?.questions[current]),
  s: () => state.change && act("skip"),
  b: () => trail.length && act("show", { key: trail.at(-1), settles: false }, { goingBack: true }),
  u: () => act("undo", {}, { goingBack: true }),
  d: () => act("next", { settles: !state.settles }),
  e: () => document.querySelectorAll("#change details").forEach((section) => (section.open = true)),
  j: () => moveBy(1),
  k: () => moveBy(-1),
  r: () => byId("reason").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.target === byId("reason")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) {
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(KEYS, key)) return choose(key);
    event.preventDefault();
    KEYS[key]();
  }
});
for (const [id, key] of Object.entries({ "all-pass": "a", other: "o", skip: "s", back: "b", undo: "u" })) byId(id).onclick = KEYS[key];
byId("queue").onclick = () => act("next", { settles: false });
byId("disputes").onclick = () => act("next", { settles: true });
act("next");
