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

// Digits, perhaps grouped, with a decimal point and with a decimal comma. Many keypads offer only a comma.
const WITH_POINT = /^((\d+|[1-9]\d{0,2}(([ ’',])\d{3})(\4\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)$/;
const WITH_COMMA = /^((\d+|[1-9]\d{0,2}(([ ’'.])\d{3})(\4\d{3})*)(,\d+)?|,\d+)$/;
const EITHER = /^[1-9]\d{0,2},\d{3}$/;
const PARTS = /^([<>]=?|[≤≥])? ?([-+])? ?([.,]?\d(?:[\d.,’' ]*\d)?\.?)(e[-+]?\d{1,2})? ?(.*)$/;

function tidy(text) {
  return text.normalize("NFKC").replace(/[−–]/g, "-").replace(/\s+/g, " ").trim().toLowerCase();
}

// A number, or else a text that says what to type.
function parseNumber(input, text) {
  const [, bound, sign = "", digits, exponent = "", unit] = text.replace(/^(\d\d+) ?\+$/, ">$1").match(PARTS) || [];
  const advice = `Type a number such as ${input.example}${input.unit ? `, in ${input.unit}` : ""}.`;
  if (!digits || (unit && unit !== "%" && !input.units.includes(unit.replace(/[ ./^]/g, "")))) return advice;
  if (EITHER.test(digits)) {
    return `This could be two numbers. Type ${digits.replace(",", "")} or ${Number(digits.replace(",", "."))}.`;
  }
  let plain;
  if (WITH_POINT.test(digits)) plain = digits.replace(/[ ’',]/g, "");
  else if (WITH_COMMA.test(digits)) plain = digits.replace(/[ ’'.]/g, "").replace(",", ".");
  else return advice;
  const number = Number(sign + plain + exponent);
  const side = (bound === ">") - (bound === "<");
  const nudge = Math.abs(number) * model.nudge.share + model.nudge.least;
  return (number + side * nudge) / (unit === "%" ? input.percentOf : 1);
}

function readNumber(input, field) {
  const text = tidy(field.value);
  const words = new Map(input.words.map(([word, number]) => [tidy(word), number]));
  const number = words.has(text) ? words.get(text) : parseNumber(input, text);
  if (input.gapWords.map(tidy).includes(text)) return GAP;
  if (typeof number === "string") return UNREAD;
  return input.gapRanges.some(([low, high]) => low <= number && number <= high) ? GAP : number;
}

function written(risk, more) {
  if (!model.calibrated) return risk.toFixed(3 + more);
  if (!more && (risk < 0.001 || risk > 0.999)) return risk < 0.001 ? "<0.1%" : ">99.9%";
  return `${(100 * risk).toFixed(1 + more)}%`;
}

// A risk below the threshold gets decimals until it can be seen to be.
function showRisk(risk) {
  const below = risk < model.threshold;
  let more = 0;
  while (below && more < 16 && written(risk, more) === written(model.threshold, more)) more += 1;
  byId("risk").textContent = written(risk, more);
  for (const place of document.querySelectorAll(".threshold")) place.textContent = written(model.threshold, more);
  byId("above").hidden = below;
  byId("below").hidden = !below;
}

function listed(inputs, most) {
  const names = inputs.map((input) => input.label);
  if (names.length > most) names.splice(most - 1, names.length, `${names.length - most + 1} more`);
  return names.length > 1 ? `${names.slice(0, -1).join(", ")} and ${names[names.length - 1]}` : names[0];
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

// The fewest of these gaps that, once answered, leave little enough hidden.
function neededAmong(gaps) {
  const left = [...gaps].sort((a, b) => b.hidden - a.hidden);
  const needed = [];
  while (left.reduce((sum, input) => sum + input.hidden, 0) > model.mostHidden) needed.push(left.shift());
  return needed;
}

function message(input, control, value, problem) {
  if (value !== UNREAD) return control.value === "" ? "" : problem;
  return input.codes ? "The model knows only the answers in this list" : parseNumber(input, tidy(control.value));
}

// Marks each field, and returns the inputs that are refused, needed, doubtful or not recorded.
function check(values, untouched) {
  const gaps = model.inputs.filter((_, i) => values[i] === GAP);
  const found = { refused: [], needed: untouched ? [] : neededAmong(gaps), doubtful: [], gaps };
  model.inputs.forEach((input, i) => {
    const problem = evaluate(input.problem, values);
    const refused = evaluate(input.refused, values);
    const needed = found.needed.includes(input);
    const said = needed ? "Needed for a result" : message(input, controls[i], values[i], problem);
    byId(`answer-${i}-problem`).textContent = said;
    controls[i].setAttribute("aria-invalid", refused || needed);
    if (problem && values[i] !== GAP) found[refused ? "refused" : "doubtful"].push(input);
  });
  return found;
}

function remark({ refused, needed, doubtful, gaps }) {
  if (refused.length) return `No result. Check ${listed(refused, 3)}.`;
  if (needed.length) return `No result yet. It needs ${listed(needed, 4)}.`;
  const cautions = [];
  if (gaps.length) cautions.push(`Counted as not recorded: ${listed(gaps, 3)}.`);
  if (doubtful.length) cautions.push(`Outside the training range: ${listed(doubtful, 3)}.`);
  return cautions.join(" ");
}

function update() {
  const values = model.inputs.map((input, i) => (input.codes ? readLevel : readNumber)(input, controls[i]));
  // An untouched form is not a patient of whom nothing was recorded.
  const untouched = controls.length > 0 && controls.every((control) => control.value === "");
  const risk = untouched ? null : evaluate(model.risk, values);
  const caution = remark(check(values, untouched));
  byId("remark").textContent = untouched ? "Enter the patient’s answers." : caution;
  byId("remark").parentNode.classList.toggle("caution", !untouched);
  byId("risk").textContent = "–";
  byId("risk").dataset.risk = risk === null ? "" : risk;
  byId("details").hidden = risk === null;
  if (risk === null) return;
  showRisk(risk);
  if (model.calibrated) showFigures(risk);
  if (model.parts.length) showBars(values);
}

for (const key of document.querySelectorAll(".below")) {
  key.addEventListener("click", () => {
    const field = key.previousElementSibling;
    field.value = field.value.startsWith("<") ? field.value.slice(1) : `<${field.value}`;
    field.focus();
    update();
  });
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
