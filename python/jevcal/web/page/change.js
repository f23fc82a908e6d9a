"use strict";
// Draws a change. Its text only ever goes into text nodes, so it can't become markup.

const LINES_PER_CHUNK = 100;
const LONGEST_TITLE = 3;

function element(tag, className, text, parent) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  if (text) made.textContent = text;
  parent?.append(made);
  return made;
}

function drawLines(lines, section, kind) {
  const all = document.createDocumentFragment();
  let chunk;
  lines.forEach(([lineKind, oldNumber, newNumber, spans], at) => {
    if (at % LINES_PER_CHUNK === 0) chunk = element("div", "chunk", "", all);
    const row = element("div", `line ${lineKind}`, "", chunk);
    if (oldNumber) row.dataset.old = oldNumber;
    if (newNumber) row.dataset.new = newNumber;
    const code = element("code", "", "", row);
    for (const [style, text] of spans) {
      // In a trace, a text breaks where its own lines end.
      const shown = kind === "json" ? text.replace(/\\./g, (pair) => (pair === "\\n" ? "\\n\n" : pair)) : text;
      code.append(style ? element("span", style, shown) : shown);
    }
  });
  section.append(all);
}

function drawSection(given, fetchLines) {
  const section = element("details", given.kind + (given.size > LONGEST_TITLE ? " long" : ""));
  const summary = element("summary", "", given.title, section);
  summary.hidden = !given.title && given.kind === "text";
  const counts = given.kind === "diff" ? `+${given.added} \u2212${given.removed}` : "";
  const folded = given.folded ? `${given.size.toLocaleString("en")} lines, folded` : "";
  element("span", "muted", ` ${[counts, folded].filter(Boolean).join(", ")}`, summary);
  let asked = false;
  const fill = async () => {
    if (asked || !section.open) return;
    asked = true;
    const lines = given.lines ?? (await fetchLines());
    if (lines) drawLines(lines, section, given.kind);
    else asked = false;
  };
  section.open = !given.folded;
  section.addEventListener("toggle", fill);
  fill();
  return section;
}

function drawFileList(given, sections) {
  const list = element("nav", "files");
  list.setAttribute("aria-label", "Changed files");
  given.forEach(({ kind, title, added, removed }, at) => {
    if (kind !== "diff" || !title) return;
    element("button", "", `${title} +${added} \u2212${removed}`, list).onclick = () => {
      sections[at].open = true;
      sections[at].scrollIntoView();
    };
  });
  list.hidden = !list.children.length;
  return list;
}

function drawChange(change, place, fetchLines) {
  const sections = change.sections.map((given, at) => drawSection(given, () => fetchLines(at)));
  const title = element("h1", "", change.id);
  if (change.url) Object.assign(element("a", "muted", "Open the pull request (answer first: it shows what became of it)", title), { href: change.url, target: "_blank", rel: "noreferrer" });
  place.replaceChildren(title, drawFileList(change.sections, sections), ...sections);
}
