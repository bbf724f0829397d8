// One answer as a person would read it. Users' text enters the page only as text nodes.
const MOST_BARS = 5;

const rounded = (number) => String(Number(number.toPrecision(6)));

// A long label wraps after an underscore, and not within a word.
const breakable = (label) => label.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]);

// The likeliest labels, and all that are chosen.
function bars(labels, probabilities, isChosen) {
  const order = labels.map((_, place) => place).sort((a, b) => probabilities[b] - probabilities[a]);
  return order.filter((place, rank) => rank < MOST_BARS || isChosen(place)).map((place) =>
    element("div", { className: isChosen(place) ? "bar chosen" : "bar" }, element("bdi", {}, ...breakable(labels[place])),
      element("meter", { value: probabilities[place] }), element("span", {}, `${(100 * probabilities[place]).toFixed(1)}%`)));
}

// Spans are [start, end, name], and count characters as Python does.
function markedSpans(text, spans) {
  const characters = Array.from(text), parts = [];
  let done = 0;
  for (const [start, end, name] of spans) {
    const mark = element("mark", { className: "span" }, characters.slice(start, end).join(""), name && element("small", {}, name));
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

function taggedWords(text, tags) {
  const words = text.split(/[ \t-\r]+/).filter(Boolean);
  return tags.split(" ").map((tag, place) => element("span", { className: "word" }, words[place] ?? "", element("small", {}, tag)));
}

function picture(rows) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const pixels = rows.flat().flatMap(([red, green = red, blue = red]) => [red, green, blue, 255]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), canvas.width), 0, 0);
  return canvas;
}

// What a model has answered decides how it is shown.
function readable(outputs, inputs, labels) {
  const { probabilities, chosen, tokens, start, end } = outputs;
  if (chosen) return [...(chosen.includes(true) ? [] : ["No label is likely enough."]), ...bars(labels, probabilities, (place) => chosen[place])];
  if (tokens) return probabilities[0] ? bars(tokens, probabilities, (place) => place === 0) : ["This text has no gap to fill."];
  if (probabilities && labels) return bars(labels, probabilities, (place) => labels[place] === outputs.label);
  if ("type" in outputs) return markedSpans(inputs.text, start.map((one, n) => [one, end[n], outputs.type[n]]).filter(([one]) => one >= 0));
  if ("context" in inputs) return outputs.answer ? markedSpans(inputs.context, [[start, end, ""]]) : ["The context has no answer."];
  if ("tags" in outputs) return taggedWords(inputs.text, outputs.tags);
  if ("image" in outputs) return [picture(outputs.image)];
  if ("value" in outputs) return [rounded(outputs.value)];
  if ("embedding" in outputs) return [`${outputs.embedding.length} numbers: ${outputs.embedding.slice(0, 6).map((one) => one.toFixed(3)).join(", ")}, …`];
  return [outputs.text ?? outputs.label ?? JSON.stringify(outputs)];
}

function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A line for the steps that were read, and a blue one from the last of them through the forecast.
function chart(name, column, past, future) {
  const values = [...past.values, ...future.values].map((row) => row[column]), known = past.values.length;
  const [left, right, top, bottom] = [70, 394, 10, 120], low = Math.min(...values), high = Math.max(...values);
  const points = values.map((value, step) =>
    `${left + ((right - left) * step) / (values.length - 1)},${bottom - (bottom - top) * (high > low ? (value - low) / (high - low) : 0.5)}`);
  const line = (own, stroke) => drawn("polyline", { points: own.join(" "), stroke, fill: "none", "stroke-width": 2 });
  const text = (x, y, anchor, content) => drawn("text", { x, y, "text-anchor": anchor, fill: "#5a6675" }, content);
  return element("figure", {}, element("figcaption", {}, element("bdi", {}, name), element("small", {}, " the past in black, and the forecast in blue")),
    drawn("svg", { viewBox: "0 0 400 142", role: "img", "aria-label": `${name}: the past in black, and the forecast in blue` },
      line(points.slice(0, known), "#1c2430"), line(points.slice(known - 1), "#0072b2"),
      text(left - 6, top + 4, "end", rounded(high)), text(left - 6, bottom + 4, "end", rounded(low)),
      text(left, 138, "start", past.times[0]), text(right, 138, "end", future.times.at(-1))));
}

function forecast({ series, past, future }) {
  const row = (tag, first, cells) => element("tr", {}, element("th", {}, first), ...cells.map((cell) => element(tag, {}, String(cell))));
  const rows = future.times.map((time, step) => row("td", time, future.values[step]));
  return [...series.map((name, column) => chart(name, column, past, future)),
    element("div", { className: "scroll" }, element("table", { className: "numbers" }, row("th", "", series), ...rows))];
}
