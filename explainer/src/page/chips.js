const LISTED_CHIPS = 500;
const CHIP_COLUMNS = [
  { title: "Chip", key: "chip", show: String },
  { title: "Kind", key: "kind" },
  { title: "Function", key: "function", name: true },
  { title: "pc", key: "pc", show: (pc) => (pc ? hex(pc) : "-") },
  { title: "Sites", key: "sites", show: whole },
  { title: "Instructions", key: "instructions", show: whole },
  { title: "Columns", key: "columns", show: whole },
  { title: "Facts", key: "facts", show: whole },
  { title: "Rows", key: "rows", show: whole },
  { title: "Factor", key: "factor", show: times },
  { title: "Saving", key: "saving", show: percent },
  { title: "Hit rate", key: "hit_rate", show: percent },
];

// Returns a function that searches for some text. `through` lists, for each chip, every function that it proves part of.
function chipTable(chips, through, open) {
  let order = { key: "saving", sign: -1 };
  const haystacks = new Map(chips.map((chip) => [chip, [chip.kind, hex(chip.pc), ...through[chip.chip]].join("\n").toLowerCase()]));
  const heading = ({ title, key, show }) => {
    const sort = () => {
      order = { key, sign: order.key === key ? -order.sign : show ? -1 : 1 };
      draw();
    };
    const direction = order.key === key ? { "aria-sort": order.sign < 0 ? "descending" : "ascending" } : {};
    return html("th", { class: show ? "" : "words", ...direction }, html("button", { onclick: sort }, title));
  };
  const row = (chip) =>
    tableRow(CHIP_COLUMNS, chip, { tabindex: 0, onclick: () => open(chip), onkeyup: (event) => event.key === "Enter" && open(chip) });

  function draw() {
    const query = byId("search").value.trim().toLowerCase();
    const found = chips.filter((chip) => (/^\d+$/.test(query) ? chip.chip === Number(query) : haystacks.get(chip).includes(query)));
    const value = (chip) => chip[order.key] ?? -Infinity;
    found.sort((a, b) => order.sign * ((value(a) > value(b)) - (value(a) < value(b))));
    const shown = found.slice(0, LISTED_CHIPS);
    byId("found").textContent = `${whole(found.length)} of ${whole(chips.length)} chips` +
      (shown.length < found.length ? `, and the first ${LISTED_CHIPS} are listed` : "");
    byId("chips").replaceChildren(html("thead", {}, html("tr", {}, ...CHIP_COLUMNS.map(heading))), html("tbody", {}, ...shown.map(row)));
  }

  byId("search").oninput = draw;
  draw();
  return (text) => {
    byId("search").value = text;
    draw();
    byId("chips-section").scrollIntoView();
  };
}
