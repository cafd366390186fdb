"use strict";
const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const controls = model.inputs.map((_, i) => byId(`answer-${i}`));
const GAP = "gap";
const UNREAD = "unread";

// The operations of the expression tree that the exporter writes.
const OPERATIONS = {
  add: (...terms) => terms.reduce((sum, term) => sum + term),
  times: (...factors) => factors.reduce((product, factor) => product * factor),
  over: (a, b) => a / b,
  most: Math.max,
  least: Math.min,
  cube: (a) => a * a * a,
  exp: Math.exp,
  ln: Math.log,
  any: (...tests) => tests.some(Boolean),
  all: (...tests) => tests.every(Boolean),
  not: (test) => !test,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

function evaluate(expression, values) {
  if (!Array.isArray(expression)) return expression;
  const [operation, ...operands] = expression;
  const inner = (operand) => evaluate(operand, values);
  if (operation === "value") return values[operands[0]];
  if (operation === GAP || operation === UNREAD) return values[operands[0]] === operation;
  if (operation === "bare") return !controls[operands[0]].value.includes("%");
  if (operation === "pick") return operands[1][inner(operands[0]) - 1];
  if (operation !== "cases") return OPERATIONS[operation](...operands.map(inner));
  for (let at = 0; at + 1 < operands.length; at += 2) {
    if (inner(operands[at])) return inner(operands[at + 1]);
  }
  return inner(operands[operands.length - 1]);
}

function readLevel(input, select) {
  if (select.selectedIndex === 0) return GAP;
  const code = input.codes[select.selectedIndex - 1];
  return code === undefined ? UNREAD : code || GAP;
}

function parseNumber(input, text) {
  const side = text.startsWith(">") - text.startsWith("<");
  const end = text.endsWith(input.suffix) ? text.length - input.suffix.length : text.length;
  let digits = text.slice(Math.abs(side), end).trim();
  // Many phone keypads offer only a comma. But 1,250 could be either of two numbers.
  if (!/^[+-]?[1-9]\d{0,2},\d{3}$/.test(digits)) digits = digits.replace(",", ".");
  if (!new RegExp(model.number).test(digits)) return UNREAD;
  return Number(digits) + side * (Math.abs(digits) * model.nudge.share + model.nudge.least);
}

function readNumber(input, field) {
  const text = field.value.replace(/\s+/g, " ").trim().toLowerCase();
  const words = new Map(input.words);
  const number = words.has(text) ? words.get(text) : parseNumber(input, text);
  return input.gapWords.includes(text) || input.gapNumbers.includes(number) ? GAP : number;
}

function written(risk) {
  if (!model.calibrated) return risk.toFixed(3);
  if (risk < 0.001) return "<0.1%";
  return risk > 0.999 ? ">99.9%" : `${(100 * risk).toFixed(1)}%`;
}

function listed(inputs) {
  const shown = inputs.slice(0, 2).map((input) => input.label).join(", ");
  return inputs.length > 2 ? `${shown} and ${inputs.length - 2} more` : shown;
}

function showFigures(risk) {
  const count = Math.round(100 * risk);
  document.querySelectorAll("#figures use").forEach((figure, n) => figure.classList.toggle("event", n < count));
  byId("count").textContent = count === 0 ? "fewer than 1" : count === 100 ? "more than 99" : `about ${count}`;
}

function showBars(values) {
  const parts = model.parts.map((part) => ({ label: part.label, shift: evaluate(part.shift, values) }));
  parts.sort((a, b) => Math.abs(b.shift) - Math.abs(a.shift));
  const longest = Math.max(Math.abs(parts[0].shift), 1);
  byId("bars").textContent = "";
  for (const { label, shift } of parts) {
    const row = byId("bar").content.cloneNode(true);
    const bar = row.querySelector(".track span");
    const times = Math.exp(shift);
    bar.className = shift > 0 ? "raises" : "lowers";
    bar.style.width = `${(50 * Math.abs(shift)) / longest}%`;
    row.querySelector(".name").textContent = label;
    row.querySelector(".times").textContent = `×${times < 0.1 ? times.toPrecision(1) : times.toFixed(times < 10 ? 2 : 0)}`;
    byId("bars").append(row);
  }
}

// Marks each field, and returns the inputs that are refused, doubtful or not recorded.
function check(values) {
  const found = { refused: [], doubtful: [], gaps: [] };
  model.inputs.forEach((input, i) => {
    const problem = evaluate(input.problem, values);
    const refused = evaluate(input.refused, values);
    const said = input.codes && refused ? "The model knows only the answers in this list" : problem;
    byId(`answer-${i}-problem`).textContent = controls[i].value === "" ? "" : said;
    controls[i].setAttribute("aria-invalid", refused);
    if (problem) found[refused ? "refused" : values[i] === GAP ? "gaps" : "doubtful"].push(input);
  });
  return found;
}

function remark({ refused, doubtful, gaps }, risk) {
  if (refused.length) return `No result. Check ${listed(refused)}.`;
  if (risk === null) return `No result yet. Too much is not recorded: ${listed(gaps)}.`;
  const cautions = [];
  if (gaps.length) cautions.push(`Counted as not recorded: ${listed(gaps)}.`);
  if (doubtful.length) cautions.push(`Outside the training range: ${listed(doubtful)}.`);
  return cautions.join(" ");
}

function update() {
  const values = model.inputs.map((input, i) => (input.codes ? readLevel : readNumber)(input, controls[i]));
  // An untouched form is not a patient of whom nothing was recorded.
  const untouched = controls.length > 0 && controls.every((control) => control.value === "");
  const risk = untouched ? null : evaluate(model.risk, values);
  const caution = remark(check(values), risk);
  byId("remark").textContent = untouched ? "Enter the patient’s answers." : caution;
  byId("remark").parentNode.classList.toggle("caution", !untouched);
  byId("risk").textContent = risk === null ? "–" : written(risk);
  byId("risk").dataset.risk = risk === null ? "" : risk;
  byId("details").hidden = risk === null;
  if (risk === null) return;
  byId("above").hidden = risk < model.threshold;
  byId("below").hidden = risk >= model.threshold;
  if (model.calibrated) showFigures(risk);
  if (model.parts.length) showBars(values);
}

const form = byId("answers");
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
if (controls.length) {
  byId("clear").addEventListener("click", () => {
    form.reset();
    update();
    controls[0].focus();
  });
}
// A browser may put earlier answers back after this script has run.
window.addEventListener("pageshow", update);
update();
