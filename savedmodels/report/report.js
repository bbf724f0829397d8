// The report's explorers. Users' text enters the page only as text nodes.
const PAGE = 8;

// A word ends at a space. In the scripts without spaces, each character with its marks is a word.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"].map((name) => `\\p{scx=${name}}`).join("");
const STARTS_WORD = `(?!\\p{M})[${UNSPACED}]`;
const WORD = new RegExp(`(${STARTS_WORD}\\p{M}*|(?:(?!${STARTS_WORD})\\S)+)`, "gu");
const words = (text) => text.match(WORD) ?? [];

// For each of the words, whether it is in their longest common subsequence with the others.
function shared(own, others) {
  const longest = Array.from({ length: own.length + 1 }, () => new Uint16Array(others.length + 1));
  for (let i = own.length - 1; i >= 0; i--)
    for (let j = others.length - 1; j >= 0; j--)
      longest[i][j] = own[i] === others[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  const kept = own.map(() => false);
  for (let i = 0, j = 0; i < own.length && j < others.length; ) {
    if (own[i] === others[j]) [kept[i++], j] = [true, j + 1];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

// A date or a code is one or two words, so there it helps to see which characters differ.
const isShort = (text) => text.length <= 24 && words(text).length <= 2;
const characters = (text) => Array.from(new Intl.Segmenter().segment(text), (part) => part.segment);

function markedCharacters(text, against) {
  const own = characters(text), kept = shared(own, characters(against)), parts = [];
  own.forEach((character, n) => {
    if (n === 0 || kept[n] !== kept[n - 1]) parts.push(element(kept[n] ? "span" : "mark", {}));
    parts.at(-1).append(character);
  });
  return parts;
}

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function marked(text, against, byCharacters) {
  if (byCharacters && isShort(text) && isShort(against)) return markedCharacters(text, against);
  const kept = shared(words(text), words(against));
  // Splitting at a captured pattern puts the words at odd places, and the spaces between them.
  return text.split(WORD).map((part, n) => (n % 2 === 0 || kept[(n - 1) / 2] ? part : element("mark", {}, part)));
}

function distance(one, other) {
  const a = words(one), b = words(other);
  return one === other ? 0 : 1 - (2 * shared(a, b).filter(Boolean).length) / (a.length + b.length || 1);
}

function examples(section, { models, rows, numeric }, form) {
  const [earlier, later] = section.querySelectorAll("button");
  let found = rows, first = 0;

  function example(row) {
    const line = (className, name, ...content) =>
      element("tr", { className }, element("th", { scope: "row", dir: "auto" }, name), element("td", { dir: "auto" }, ...content));
    const images = (row.images ?? []).map((src) => element("img", { src, alt: "the source image" }));
    const nearest = (text) => [...row.references].sort((x, y) => distance(text, x) - distance(text, y))[0];
    // A span is marked within the text around it.
    const inContext = (text, n) => row.surroundings[n]
      ? [row.surroundings[n][0], element("mark", { className: "span" }, text), row.surroundings[n][1]] : [text];
    const answers = models.map((name, n) => {
      const note = `${row.notes[n]}${row.runaway?.[n] ? ", runaway" : ""}`;
      const reference = nearest(row.outputs[n]), against = form.against.value === "a" ? row.outputs[form.a.value] : reference;
      const shown = row.surroundings ? inContext(row.outputs[n], row.references.length + n)
        : numeric ? [row.outputs[n]] : marked(row.outputs[n], against, !row.labels);
      const answer = line("", name, ...shown, " ", element("small", { dir: "ltr" }, note));
      answer.lastChild.classList.toggle("exact", row.exact[n]);
      return answer;
    });
    return element("table", { className: "example" },
      line("source", `Example ${row.line}`, ...images, row.source), ...(row.features ? [line("", "Features", row.features)] : []),
      ...row.references.map((one, n) => line("reference", "Reference", ...(row.surroundings ? inContext(one, n) : [one]))), ...answers);
  }

  function show(from) {
    first = Math.max(0, Math.min(from, Math.floor((found.length - 1) / PAGE) * PAGE));
    const page = found.slice(first, first + PAGE);
    section.querySelector(".found").replaceChildren(...page.map(example));
    section.querySelector("[role=status]").textContent =
      page.length ? `${first + 1} to ${first + page.length} of ${found.length.toLocaleString("en")}.` : "Nothing matches.";
    earlier.ariaDisabled = first === 0;  // A disabled button would lose the keyboard's focus.
    later.ariaDisabled = first + PAGE >= found.length;
  }

  function search() {
    const a = form.a.value, b = form.b?.value, wanted = folded(form.search.value.trim());
    const key = {
      line: (row) => row.line,
      apart: (row) => -(numeric ? Math.abs(row.outputs[a] - row.outputs[b]) : distance(row.outputs[a], row.outputs[b])),
      ahead: (row) => row.scores[b] - row.scores[a],
      worst: (row) => row.scores[a],
      best: (row) => -row.scores[a],
      runaway: (row) => (row.runaway?.[a] ? 0 : row.runaway ? 1 : 2),
      longest: (row) => -row.source.length,
    }[form.order.value];
    const hasError = {
      any: () => true,
      wrong: (row) => !row.exact[a],
      right: (row) => row.exact[a],
      alone: (row) => !row.exact[a] && row.exact[b],
      all: (row) => !row.exact.includes(true),
    }[form.error.value];
    const truth = form.truth?.value, said = form.said?.value;
    const hasLabels = (row) => !(truth || said) || row.labels?.[a].some((pair) => pair[0] === (truth || pair[0]) && pair[1] === (said || pair[1]));
    const hasText = (row) => !wanted || [row.source, ...row.references, ...row.outputs].some((text) => folded(text).includes(wanted));
    const matches = (row) => hasError(row) && hasLabels(row) && hasText(row);
    found = rows.filter(matches).map((row) => [key(row), row]).sort((x, y) => x[0] - y[0]).map(([, row]) => row);
    show(0);
  }

  function turn(by) {
    show(first + by);
    section.querySelector("[role=status]").scrollIntoView();
  }

  // The page may hold no example of a label, and must then say that nothing matches.
  function pick(select, value) {
    if (![...select.options].some((one) => one.value === value)) select.append(new Option(value, value));
    select.value = value;
  }

  if (form.truth) {
    const pairs = rows.flatMap((row) => row.labels ?? []).flat();
    [form.truth, form.said].forEach((select, side) =>
      select.append(new Option("any", ""), ...[...new Set(pairs.map((pair) => pair[side]))].sort().map((one) => new Option(one, one))));
    for (const link of document.querySelectorAll("[data-truth]")) {
      if (link.closest("section").dataset.test !== section.dataset.test) continue;
      link.onclick = () => {
        const { truth, said = "", model } = link.dataset;
        [form.search.value, form.error.value] = ["", "any"];
        if (model !== undefined) {
          if (form.b && models[form.b.value] === model) form.b.value = form.a.value;
          form.a.value = models.indexOf(model);
        }
        pick(form.truth, truth);
        pick(form.said, said);
        search();
        form.truth.focus({ preventScroll: true });
        section.scrollIntoView();
      };
    }
  }
  earlier.onclick = () => turn(-PAGE);
  later.onclick = () => turn(PAGE);
  return search;
}

function attention(section, maps, form) {
  // Offers the choices, keeps the last one if it is among them, and returns the one chosen.
  function choose(select, choices) {
    const before = select.value, offered = [...new Set(choices.map(String))];
    if (offered.join("\n") !== [...select.options].map((one) => one.value).join("\n"))
      select.replaceChildren(...offered.map((one) => new Option(one, one, false, one === before)));
    return select.value;
  }
  const upTo = (count) => Array.from({ length: count }, (_, n) => n + 1);

  return () => {
    let left = maps;
    for (const field of ["model", "example", "kind"]) {
      const chosen = choose(form[field], left.map((one) => one[field]));
      left = left.filter((one) => one[field] === chosen);
    }
    const { queries, keys, weights, shape: [layers, heads] } = left[0], bytes = atob(weights);
    const layer = choose(form.layer, upTo(layers).reverse()) - 1, head = choose(form.head, ["mean", ...upTo(heads)]);
    const wanted = head === "mean" ? upTo(heads) : [head];
    const weight = (query, key) => wanted.reduce((sum, one) =>
      sum + bytes.charCodeAt(((layer * heads + (one - 1)) * queries.length + query) * keys.length + key), 0) / 255 / wanted.length;
    const cell = (value) => element("td", { title: value.toFixed(2), style: `background:rgba(29,78,216,${0.03 + 0.97 * value})` });
    section.querySelector("table").replaceChildren(
      element("tr", {}, element("td", {}), ...keys.map((key) => element("th", { scope: "col" }, element("span", {}, key)))),
      ...queries.map((query, row) =>
        element("tr", {}, element("th", { scope: "row", dir: "auto" }, query), ...keys.map((_, key) => cell(weight(row, key))))));
  };
}

for (const section of document.querySelectorAll("[data-explorer]")) {
  const form = section.querySelector("form"), data = JSON.parse(section.querySelector("script").textContent);
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = { examples, attention }[section.dataset.explorer](section, data, form.elements);
  form.oninput();
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = () => {
    const box = button.parentNode.querySelector("textarea"), status = button.parentNode.querySelector("[role=status]");
    Object.assign(box, { hidden: false, value: button.dataset.copy });
    const selected = () => (box.select(), "Selected: copy it from here.");
    Promise.resolve().then(() => navigator.clipboard.writeText(box.value)).then(() => "Copied.", selected)
      .then((said) => (status.textContent = said));
  };
}

// Paper has nothing to unfold or to scroll, so all is opened, and what is too wide is shrunk.
const PRINTED_WIDTH = 950;
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((one) => (one.open = true));
  for (const box of document.querySelectorAll(".scroll")) box.style.setProperty("--printed", Math.min(1, PRINTED_WIDTH / box.scrollWidth));
  addEventListener("afterprint", () => closed.forEach((one) => (one.open = false)), { once: true });
});
