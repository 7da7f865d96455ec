import { load } from "./model.js";

const POINTS = 401;
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"];
const form = document.querySelector("form");
const status = document.querySelector("[role=status]");
const curves = document.querySelector("#curves");
let model = load("model.onnx");

function draw(xs, rows) {
  const finite = rows.flat().filter(Number.isFinite);
  const [left, right, bottom, top] = [xs[0], xs.at(-1), Math.min(...finite), Math.max(...finite)];
  const frame = document.querySelector("rect").getBBox();
  const across = (x) => frame.x + (frame.width * (x - left)) / (right - left || 1);
  const down = (y) => frame.y + (frame.height * (top - y)) / (top - bottom || 1);
  const lines = rows[0].map((_, output) => {
    const line = document.createElementNS(curves.namespaceURI, "polyline");
    const points = xs.map((x, k) => [across(x), down(rows[k][output])]).filter(([, y]) => Number.isFinite(y));
    line.setAttribute("points", points.join(" "));
    line.setAttribute("stroke", COLOURS[output % COLOURS.length]);
    return line;
  });
  curves.replaceChildren(...lines);
  for (const [id, value] of Object.entries({ left, right, bottom, top })) {
    document.getElementById(id).textContent = Number(value.toPrecision(6));
  }
}

async function update() {
  const [from, to] = [form.from.valueAsNumber, form.to.valueAsNumber];
  const xs = Array.from({ length: POINTS }, (_, k) => from + ((to - from) * k) / (POINTS - 1));
  try {
    const run = await model;
    draw(xs, await run(xs.map((x) => [x])));
    status.textContent = `Plotted ${POINTS} points from ${from} to ${to}.`;
  } catch (error) {
    curves.replaceChildren();
    status.textContent = `Cannot plot this model: ${error.message ?? error}`;
  }
}

form.addEventListener("change", ({ target }) => {
  if (target === form.file && target.files.length) model = target.files[0].arrayBuffer().then(load);
  if (form.reportValidity()) update();
});
update();
