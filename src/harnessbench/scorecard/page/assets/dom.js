// Everything from a run reaches the page as a text node or an attribute, never as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}
const present = (children) => children.flat(Infinity).filter(Boolean);
const show = (node, ...children) => node.replaceChildren(...present(children));
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const badge = (label, tone = "") => html("span", { class: `badge ${tone}` }, label);
const button = (label, onclick) => html("button", { type: "button", class: "button", onclick }, label);
const titled = (title, ...children) => html("div", { class: "stack" }, html("h3", {}, title), children);

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A stored text is a string, or its parts with the number of characters left out between them,
// or the index of the same text.
const stored = (index) => (typeof data.texts[index] === "number" ? stored(data.texts[index]) : data.texts[index]);
const parts = (index) => (index == null ? [] : [stored(index)].flat());
const plain = (index) => parts(index).map((part) => (typeof part === "number" ? "…" : part)).join("");
const visible = (text) => text.replace(/[\0-\b\v\f\x0e-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)));

function passage(index, marked = "") {
  return parts(index).map((part) => {
    if (typeof part === "number") {
      return html("span", { class: "gap" }, `… ${counted(part, "character")} left out of this page …`);
    }
    const at = marked ? part.indexOf(marked) : -1;
    if (at < 0) return visible(part);
    return [visible(part.slice(0, at)), html("mark", {}, marked), visible(part.slice(at + marked.length))];
  });
}

function message(title, body, { tone = "", notes = [] } = {}) {
  const text = html("pre", { tabindex: 0 }, body);
  if (!text.hasChildNodes()) text.append(html("span", { class: "gap" }, "(empty)"));
  return html("div", { class: `message ${tone}` }, html("div", { class: "who" }, html("b", {}, title), notes), text);
}
