const byId = (id) => document.getElementById(id);

// Strings among the children become text, so no name from the guest is ever read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const times = (factor) => (factor == null ? "-" : `${factor.toFixed(1)}x`);
const percent = (share) => (share == null ? "-" : `${(share < 1 ? Math.min(100 * share, 99.9) : 100 * share).toFixed(1)}%`);
const hex = (pc) => `0x${pc.toString(16)}`;
const greatest = (values, least) => values.reduce((most, value) => Math.max(most, value), least);

// A column has a title, a key into each item, and a way to show the value. One with none holds words.
function tableRow(columns, item, attributes = {}) {
  const cell = ({ key, show, name }) =>
    html("td", show ? {} : { class: name ? "words name" : "words", title: item[key] }, show ? show(item[key]) : item[key]);
  return html("tr", attributes, ...columns.map(cell));
}
