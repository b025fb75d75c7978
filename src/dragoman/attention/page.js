"use strict";
// The user's text only ever becomes a text node.
const data = JSON.parse(document.getElementById("data").textContent);
const INK = [20, 90, 190], ROW = 20, LINES_WIDTH = 150;
const HINT = "Each row is a token, and shows where it looks. Hover over a token, or tab to it.";

const byId = (id) => document.getElementById(id);
const range = (count) => [...Array(count).keys()];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function press(group, chosen) {
  for (const button of group.querySelectorAll("button")) button.ariaPressed = button === chosen;
}

// [queries][keys]. The head after the last is the mean of all.
function weightsOf(kind, layer, head) {
  kind.bytes ??= Uint8Array.from(atob(kind.roots), (letter) => letter.charCodeAt(0));
  const heads = head < kind.heads ? [head] : range(kind.heads);
  const rows = kind.queries.length, columns = kind.keys.length;
  const weight = (h, q, k) => (kind.bytes[((layer * kind.heads + h) * rows + q) * columns + k] / 255) ** 2;
  return range(rows).map((q) =>
    range(columns).map((k) => heads.reduce((sum, h) => sum + weight(h, q, k), 0) / heads.length));
}

function paint(canvas, weights, only = null) {
  [canvas.width, canvas.height] = [weights[0].length, weights.length];
  const image = new ImageData(canvas.width, canvas.height);
  weights.forEach((row, q) => row.forEach((weight, k) => {
    const strength = only === null || only === q ? 255 : 50;
    image.data.set([...INK, strength * weight], 4 * (q * row.length + k));
  }));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function showHead(kind, layer, head) {
  const weights = weightsOf(kind, layer, head);
  const words = (tag, tokens, className) =>
    make("div", { className: `words ${className}` }, ...tokens.map((token) => make(tag, {}, token)));
  const queries = [0, 1].map(() => words("button", kind.queries, "queries"));
  const keys = ["keys across", "keys"].map((className) => words("span", kind.keys, className));
  const map = make("canvas", { role: "img", ariaLabel: "Heat map of the weights" });
  map.style.cssText = `width: ${ROW * kind.keys.length}px; height: ${ROW * kind.queries.length}px`;
  const height = ROW * Math.max(kind.queries.length, kind.keys.length);
  const lines = shape("svg", { width: LINES_WIDTH, height, "aria-hidden": true });

  function highlight(only) {
    paint(map, weights, only);
    lines.replaceChildren();
    for (const q of only === null ? range(weights.length) : [only])
      weights[q].forEach((opacity, k) => {
        const ends = { x1: 0, y1: ROW * (q + 0.5), x2: LINES_WIDTH, y2: ROW * (k + 0.5) };
        if (opacity >= 0.02) lines.append(shape("line", { ...ends, opacity }));
      });
    for (const list of queries)
      [...list.children].forEach((word, q) => word.classList.toggle("active", q === only));
    for (const list of keys)
      [...list.children].forEach((word, k) => {
        word.style.background = only === null ? "" : `rgba(${INK}, ${0.55 * weights[only][k]})`;
      });
    byId("reading").textContent = only === null ? HINT : reading(only);
  }

  function reading(q) {
    const best = range(kind.keys.length).sort((a, b) => weights[q][b] - weights[q][a]).slice(0, 3);
    const shares = best.map((k) => [kind.keys[k], Math.round(100 * weights[q][k])]);
    const named = shares.filter(([, share], n) => share || !n).map(([key, share]) => `“${key}” ${share}%`);
    return `“${kind.queries[q]}” attends to ${named.join(", ")}`;
  }

  for (const list of queries)
    [...list.children].forEach((word, q) => {
      word.onmouseenter = word.onfocus = () => highlight(q);
      word.onmouseleave = word.onblur = () => highlight(null);
    });
  map.onmousemove = (event) =>
    highlight(Math.max(0, Math.min(weights.length - 1, Math.floor(event.offsetY / ROW))));
  map.onmouseleave = () => highlight(null);
  byId("chosen").textContent = nameOf(kind, layer, head);
  byId("map").replaceChildren(make("span"), keys[0], queries[0], map);
  byId("lines").replaceChildren(queries[1], lines, keys[1]);
  highlight(null);
}

const nameOf = (kind, layer, head) =>
  `Layer ${layer + 1}, ${head < kind.heads ? `head ${head + 1}` : "mean of the heads"}`;

// Unless the user has named it, the page opens on the head that picks out the most keys. It is of
// the later layers, since the first ones look at what was just written, and seem off by one.
function clearest(kind, onlyLayer, onlyHead) {
  const layers = onlyLayer ? [onlyLayer - 1] : range(kind.layers).slice(kind.layers >> 1);
  const heads = onlyHead ? [onlyHead - 1] : range(kind.heads);
  const reach = (weights) =>
    kind.keys.reduce((sum, _, k) => sum + Math.max(...weights.map((row) => row[k])), 0);
  const choices = layers.flatMap((n) => heads.map((h) => [reach(weightsOf(kind, n, h)), n, h]));
  return choices.sort(([a], [b]) => b - a)[0].slice(1);
}

function showKind(kind, onlyLayer, onlyHead) {
  const table = byId("overview"), heads = range(kind.heads + 1);
  const thumbnail = (layer, head) => {
    const label = nameOf(kind, layer, head);
    const picture = paint(make("canvas"), weightsOf(kind, layer, head));
    const button = make("button", { title: label, ariaLabel: label }, picture);
    button.onclick = () => (press(table, button), showHead(kind, layer, head));
    return make("td", {}, button);
  };
  const titles = heads.map((head) => make("th", {}, head < kind.heads ? `Head ${head + 1}` : "Mean"));
  const rows = range(kind.layers).map((layer) =>
    make("tr", {}, make("th", {}, `Layer ${layer + 1}`), ...heads.map((head) => thumbnail(layer, head))));
  table.replaceChildren(make("tr", {}, make("td"), ...titles), ...rows);
  const [layer, head] = clearest(kind, onlyLayer, onlyHead);
  rows[layer].querySelectorAll("button")[head].click();
}

document.title = `Attention: ${data.sentence}`;
byId("sentence").textContent = data.sentence;
byId("translation").textContent = data.translation;
for (const kind of data.kinds) {
  const button = make("button", {}, kind.title);
  button.onclick = () => (press(byId("kinds"), button), showKind(kind));
  byId("kinds").append(button);
}
const [firstKind, firstLayer, firstHead] = data.first;
press(byId("kinds"), byId("kinds").children[firstKind]);
showKind(data.kinds[firstKind], firstLayer, firstHead);
