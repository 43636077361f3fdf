"use strict";
// Rows are numbered through all of a kernel's stages. For each row, `links` holds the rows that it
// came from or became, and `pictures` the lines of its picture, as indexes into `data.lines`.
const SOURCE = 1, SELECT = 4, REGS = 5, BINARY = 6;
const PANE_PIXELS = 520;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const sections = [...document.querySelectorAll(".kernel")];
let kernel, rows, panes, cursor;

const paneOf = (number) => rows[number].closest(".pane");
const stageOf = (pane) => Number(pane.dataset.stage);
const marked = () => [cursor, ...kernel.links[cursor]];
const markedIn = (pane) => marked().filter((number) => paneOf(number) === pane);

function showKernel(index, start) {
  sections.forEach((section, each) => { section.hidden = each !== index; });
  byId("kernels").selectedIndex = index;
  kernel = data.kernels[index];
  rows = [...sections[index].querySelectorAll(".row")];
  panes = [...sections[index].querySelectorAll(".pane")];
  const first = [SOURCE, REGS, 3, 2, SELECT, BINARY].filter((n) => panes.some((p) => stageOf(p) === n));
  const fitting = first.slice(0, Math.max(Math.floor(innerWidth / PANE_PIXELS), 2));
  panes.forEach((pane) => { pane.hidden = !fitting.includes(stageOf(pane)); });
  if (rows.length) moveTo(rows[start] ? start : kernel.start);
}

function moveTo(number) {
  for (const row of document.querySelectorAll(".cursor, .linked")) row.classList.remove("cursor", "linked");
  cursor = number;
  for (const each of marked()) rows[each].classList.add(each === cursor ? "cursor" : "linked");
  paneOf(cursor).hidden = false;
  for (const pane of panes) {
    const here = markedIn(pane), isCurrent = pane === paneOf(cursor);
    pane.classList.toggle("current", isCurrent);
    pane.querySelector("small").textContent = isCurrent ? "" : `${here.length} linked`;
    if (here.length) reveal(rows[here[0]], pane.querySelector(".rows"));
  }
  const isVirtual = stageOf(paneOf(cursor)) === SELECT || !panes.some((p) => stageOf(p) === REGS);
  const among = drawPicture("regions", isVirtual ? SELECT : REGS);
  byId("regions-of").textContent = among > 1 ? `1 of ${among} linked` : "";
  drawPicture("bits", BINARY);
  byId("stages").replaceChildren(...panes.map(stageButton));
}

function reveal(row, box) {
  const top = row.offsetTop - box.scrollTop;
  if (top < 0 || top + row.offsetHeight > box.clientHeight) box.scrollTop = row.offsetTop - box.clientHeight / 3;
}

// Of several linked instructions, the first with a finding is drawn. Returns how many there are.
function drawPicture(id, stage) {
  const found = marked().filter((n) => stageOf(paneOf(n)) === stage && kernel.pictures[n].length);
  const chosen = found.find((n) => rows[n].classList.contains("faulty")) ?? found[0];
  byId(id).innerHTML = (kernel.pictures[chosen] ?? []).map((line) => data.lines[line]).join("\n");
  return found.length;
}

function stageButton(pane) {
  const button = document.createElement("button");
  button.textContent = `${pane.dataset.stage} ${pane.dataset.title}`;
  button.setAttribute("aria-pressed", !pane.hidden);
  button.onclick = () => {
    const other = panes.find((each) => each !== pane && !each.hidden);
    if (!other) return;
    pane.hidden = !pane.hidden;
    if (pane === paneOf(cursor)) goToPane(other); else go(cursor);
  };
  return button;
}

// The address names the row, so that a link can point at it.
function go(number) {
  moveTo(number);
  history.replaceState(null, "", `#${data.kernels.indexOf(kernel)}-${number}`);
}

function goToPane(pane) {
  if (pane) go(markedIn(pane)[0] ?? rows.indexOf(pane.querySelector(".row")));
}

function followAddress() {
  const [index, row] = location.hash.slice(1).split("-").map(Number);
  showKernel(data.kernels[index] ? index : 0, row);
}

addEventListener("click", ({ target }) => {
  const row = target.closest(".row"), finding = target.closest("[data-row]");
  if (row || finding) go(row ? rows.indexOf(row) : Number(finding.dataset.row));
});

addEventListener("keydown", (event) => {
  if (!rows.length || event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("select")) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], side = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  const shown = panes.filter((pane) => !pane.hidden), current = paneOf(cursor);
  if (step && rows[cursor + step] && paneOf(cursor + step) === current) go(cursor + step);
  goToPane(side ? shown[shown.indexOf(current) + side] : panes.find((p) => p.dataset.stage === event.key));
  if (step || side) event.preventDefault();
});

addEventListener("hashchange", followAddress);
byId("kernels").hidden = sections.length < 2;
byId("kernels").onchange = ({ target }) => {
  showKernel(target.selectedIndex);
  if (rows.length) go(cursor);
  target.blur();
};
byId("theme").onclick = () => document.documentElement.classList.toggle("light");
document.documentElement.classList.toggle("light", matchMedia("(prefers-color-scheme: light)").matches);
followAddress();
