// From the form to each model's request, and from its answer to the page.
async function valuesOf({ id, name, kind }) {
  const field = document.getElementById(id);
  if (kind === "number") return [field.value === "" ? null : field.valueAsNumber];
  if (kind === "json") return [JSON.parse(field.value)];
  if (kind === "text" && !document.getElementById("whole").checked) return field.value.trimEnd().split("\n");
  if (kind !== "image") return [field.value];
  if (!field.files.length) throw new Error(`Choose a file for ${name}.`);
  const reader = new FileReader();
  reader.readAsDataURL(field.files[0]);
  await new Promise((done) => (reader.onloadend = done));
  return [{ b64: reader.result.split(",")[1] }];
}

// A row for each line. A field with a single value has it in every row.
async function rowsOf(fields) {
  const columns = await Promise.all(fields.map(valuesOf)), count = Math.max(...columns.map((column) => column.length));
  if (fields[0].kind === "cell") return [{ text: columns.map(([cell]) => cell.replaceAll("\t", " ")).join("\t") }];
  if (columns.some((column) => column.length > 1 && column.length < count))
    throw new Error("The fields have different numbers of lines. Give each as many, or one.");
  if (columns.flat().every((value) => typeof value === "string" && !value.trim()))
    throw new Error("Type a text first.");
  const hasText = (row) => count === 1 || columns.some((column) => column.length > 1 && column[row].trim());
  return Array.from({ length: count }, (_, row) => row).filter(hasText).map((row) =>
    Object.fromEntries(fields.map(({ name }, place) => [name, columns[place].at(columns[place].length > 1 ? row : 0)])));
}

async function post(url, body, signal) {
  const response = await fetch(url, { method: "POST", body, signal }), answer = await response.json();
  if (!response.ok) throw new Error(answer.error[0].toUpperCase() + answer.error.slice(1));
  return [answer, response.headers];
}

// Returns what to show, and the body of the request that gives the same answer.
async function answerOf(model, url, signal) {
  if (model.fields[0].kind === "table") {
    const [table] = await valuesOf(model.fields[0]), [found] = await post(`page/${encodeURIComponent(model.name)}/forecast`, table, signal);
    return [forecast(found), JSON.stringify({ instances: [found.past.values] })];
  }
  const instances = await rowsOf(model.fields);
  const body = JSON.stringify(model.signature === "serving_default" ? { instances } : { signature_name: model.signature, instances });
  const [{ predictions }, headers] = await post(url, body, signal), cut = (headers.get("Zoo-Cut-Rows") ?? "").split(",");
  const lines = model.fields.filter(({ kind }) => kind === "text");
  const shown = predictions.map((found, row) => {
    const outputs = model.outputs.length > 1 ? found : { [model.outputs[0]]: found };
    const asked = lines.map(({ name }) => instances[row][name]).join(" ‖ "), showsItsInput = "type" in outputs || "tags" in outputs;
    return element("div", { className: "row" },
      instances.length > 1 && !showsItsInput ? element("p", { className: "note", dir: "auto" }, asked) : "",
      element("div", { className: "answer", dir: "auto" }, ...readable(outputs, instances[row], model.labels)),
      cut.includes(String(row)) ? element("p", { className: "warning" }, "This text is too long for the model, which read only a part of it.") : "");
  });
  return [shown, body];
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

async function ask(model, section, signal) {
  const [status, output, details] = ["[role=status]", "output", "details"].map((part) => section.querySelector(part));
  const url = new URL(`v1/models/${encodeURIComponent(model.name)}:predict`, location).href, started = performance.now();
  [section.ariaBusy, status.textContent] = [true, "running…"];
  const failed = (error) => [[element("p", { className: "failure", role: "alert" }, element("b", {}, "No answer. "), error.message)]];
  const [shown, body] = await answerOf(model, url, signal).catch(failed);
  if (signal.aborted) return;  // A newer question has been asked since.
  output.replaceChildren(...shown);
  [section.ariaBusy, details.hidden, status.textContent] = [false, !body, body ? `${Math.round(performance.now() - started)} ms` : ""];
  details.querySelector("pre").textContent = body ? `curl -d ${quoted(body)} ${quoted(url)}` : "";
}

let latest = new AbortController();
document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  latest.abort();
  latest = new AbortController();
  document.querySelectorAll("section").forEach((section, number) => ask(models[number], section, latest.signal));
};
