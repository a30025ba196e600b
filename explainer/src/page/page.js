const { set, basis, figures, ladder, overview, through, texts } = JSON.parse(byId("data").textContent);
const { total, chips, functions } = overview;
const LISTED_FUNCTIONS = 12;
const PLOTTED_CHIPS = 2000;
const PARTS = {
  fused: "Chips",
  fallback: "Stock instructions",
  precompiles: "OpenVM's precompiles",
  memory: "Touched memory",
  tables: "Tables",
  padding: "Padding",
};

function explain(chip) {
  byId("command").textContent = `optiprof explain ${chip.chip} --set ${set}`;
  byId("text").textContent = texts[chip.chip] ?? "This page explains only the chips that save most. Run the command above.";
  byId("explanation").showModal();
  byId("explanation").scrollTop = 0;
}

function headline() {
  const measured = () => [
    [times(figures.factors.riscv_cells), "fewer RISC-V cells"],
    [times(figures.factors.cells), "fewer cells in all"],
    [times(figures.factors.messages), "fewer messages"],
    [percent(figures.coverage), "proved by chips"],
    [percent(figures.hit_rate), `hit rate (${percent(figures.drift.expected_hit_rate)} expected)`],
  ];
  const cards = figures ? measured() : [[times(ladder.rungs.at(-1).riscv_cells), "fewer RISC-V cells, estimated"]];
  cards.push([whole(chips.length), ladder.unbounded ? "chips, unbounded: no proof can hold them" : "chips"]);
  byId("headline").append(...cards.map(([figure, label]) => html("div", {}, html("b", {}, figure), label)));
}

function remainingCost() {
  const parts = figures
    ? Object.entries(PARTS).map(([part, label]) => [label, figures.parts.optimised[part].cost])
    : [[PARTS.fused, total.after - total.on_stock], [PARTS.fallback, total.on_stock]];
  const sum = parts.reduce((all, [, cost]) => all + cost, 0);
  byId("parts-note").textContent = figures ? "Of the whole proof." : "Memory, tables and padding are known only once inputs are measured.";
  bars(byId("parts"), parts.map(([label, value]) => ({ label, value, caption: percent(value / sum) })));
}

function codeLeft() {
  const columns = [
    { title: "Function", key: "name", name: true },
    { title: "Share of what is left", key: "share", show: percent },
    { title: "Factor", key: "factor", show: times },
    { title: "On stock chips", key: "stock", show: percent },
    { title: "Why on stock", key: "reason", show: (reason) => html("abbr", { title: reason?.text ?? "" }, reason?.name ?? "") },
  ];
  const rows = functions.slice(0, LISTED_FUNCTIONS).map((one) => tableRow(columns, { ...one, stock: one.after ? one.on_stock / one.after : null }));
  const titles = columns.map(({ title, show }) => html("th", { class: show ? "" : "words" }, title));
  byId("left").append(html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...rows));
}

byId("set").textContent = `set ${set}`;
byId("basis").textContent = basis;
headline();
byId("ladder-note").textContent = `Fewer RISC-V cells, for a set made with each technique in turn${ladder.estimated ? ", estimated from the profile" : ""}.`;
bars(byId("ladder"), ladder.rungs.map((rung) => ({ label: rung.name, value: rung.riscv_cells, caption: `${times(rung.riscv_cells)}, ${whole(rung.chips)} chips` })));
remainingCost();
const search = chipTable(chips, through, explain);
byId("legend").append(...SHADES.map(([least, colour]) => html("span", { style: `background: ${colour}` }, least ? `${least}x+` : "under 2x")));
for (const [side, name] of [["before", "Stock"], ["after", "With chips"]]) {
  byId(`${side}-title`).textContent = `${name}: ${compact(total[side])}`;
  treemap(byId(side), functions, side, search);
}
const used = chips.filter((chip) => chip.factor != null && chip.rows > 0);
scatter(byId("scatter"), used.slice(0, PLOTTED_CHIPS), explain);
gain(byId("gain"), used, total);
codeLeft();
