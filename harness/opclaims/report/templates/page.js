// Shows one section at a time, and draws its charts and lists when it is first seen. Data only ever become text nodes.
"use strict";
const LISTED = 200;
const COLOURS = ["#2b7bba", "#dd7a1c", "#2a9d78", "#c8649f", "#8a74d6", "#b59f1b", "#48b5d4", "#d1524a", "#8b929b"];
const THEMES = {
  light: { ink: "#1c1e21", quiet: "#5b6169", rule: "#e6e8eb" },
  dark: { ink: "#e6e8eb", quiet: "#a2a9b3", rule: "#2e3339" },
};
const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const theme = () => root.dataset.theme ?? (prefersDark.matches ? "dark" : "light");
const unpacked = new Map();
const redrawers = new WeakMap();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function table(number) {
  if (!unpacked.has(number)) {
    const bytes = Uint8Array.from(atob(document.getElementById(`packed-${number}`).textContent), (at) => at.charCodeAt(0));
    unpacked.set(number, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(number);
}

function grid(headings, rows) {
  const cell = (value, at) => element("td", { className: /^text$|goes on/.test(headings[at]) ? "exact" : "" }, String(value ?? ""));
  const head = element("thead", {}, element("tr", {}, ...headings.map((name) => element("th", {}, name))));
  const body = element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
  return element("div", { className: "scroll" }, element("table", {}, head, body));
}

function matches(text, search) {
  return search.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
}

function list(place, { columns, data, total = data.length }) {
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const [count, shown] = [element("output", { className: "quiet" }), element("div")];
  const more = element("button", {}, "Show more");
  const fill = (most) => {
    const found = data.filter((row) => matches(row.join(" "), search.value));
    const sample = total > data.length ? `, in an even sample of ${data.length} from ${total}` : "";
    count.value = `${Math.min(most, found.length)} of ${found.length} shown${sample}`;
    Object.assign(more, { hidden: found.length <= most, onclick: () => fill(4 * most) });
    shown.replaceChildren(grid(columns, found.slice(0, most)));
  };
  search.oninput = () => fill(LISTED);
  place.append(element("div", { className: "controls" }, search, count, more), shown);
  fill(LISTED);
}

function told(row) {
  return Object.entries(row).filter(([name, value]) => name[0] !== "_" && value !== null && value !== "").map((pair) => pair.join(": ")).join("; ");
}

function specification(chart, values, width, { ink, quiet, rule }) {
  const text = { labelColor: ink, titleColor: quiet, labelFontSize: 12, titleFontSize: 12, titleFontWeight: "normal" };
  const config = {
    font: "system-ui, sans-serif",
    view: { stroke: null },
    range: { category: COLOURS },
    axis: { ...text, gridColor: rule, domainColor: quiet, tickColor: rule, titlePadding: 6 },
    legend: { ...text, orient: "bottom", direction: "horizontal", columns: width < 480 ? 1 : 2, labelLimit: 0, symbolOpacity: 1, symbolBaseStrokeColor: ink, layout: { bottom: { direction: "vertical", margin: 4, offset: 10 } } },
    text: { color: ink, fontSize: 11 },
    title: { color: ink, anchor: "start", subtitleColor: quiet, limit: width },
    style: { paper: { strokeWidth: 1.8, opacity: 1 }, guide: { color: quiet, strokeDash: [4, 3] }, faint: { color: quiet, opacity: 0.35, strokeWidth: 0.7 } },
  };
  const size = { width, autosize: { type: "fit-x", contains: "padding" } };
  return { ...chart.spec, ...size, background: null, config, data: { values: values.map((row) => ({ ...row, _told: told(row) })) } };
}

function save(name, type, content) {
  const link = element("a", { download: name, href: URL.createObjectURL(new Blob([content], { type })) });
  link.click();
}

function control({ column, label, slider, start }, rows, changed) {
  const values = [...new Set(rows.map((row) => row[column]))];
  if (slider) values.sort((one, other) => one - other);
  const input = slider
    ? element("input", { type: "range", min: 0, max: values.length - 1 })
    : element("select", {}, ...values.map((value, at) => element("option", { value: at }, String(value))));
  const [output, chosen] = [element("output"), () => values[input.value]];
  input.value = Math.max(0, values.indexOf(start));
  output.value = chosen();
  input.oninput = () => { output.value = chosen(); changed(); };
  const node = element("label", { hidden: values.length < 2 }, label, input, ...(slider ? [output] : []));
  return { node, keeps: (row) => row[column] === chosen() };
}

function figure(chart) {
  const { columns, data } = chart.data;
  const rows = data.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]])));
  const [plot, listing] = [element("div", { className: "plot" }), element("div")];
  const controls = chart.controls.map((each) => control(each, rows, () => redraw()));
  const kept = () => rows.filter((row) => controls.every((each) => each.keeps(row)));
  const embed = (place, spec) => vegaEmbed(place, spec, { renderer: "svg", actions: false, ast: true, defaultStyle: false, tooltip: { theme: theme() } });
  let drawn = Promise.resolve();
  function redraw() {
    const listed = Object.keys(chart.listed);
    if (listed.length) listing.replaceChildren(grid(Object.values(chart.listed), kept().map((row) => listed.map((name) => row[name]))));
    drawn = drawn.then((earlier) => {
      earlier?.finalize();
      plot.style.minHeight = controls.length ? `${plot.clientHeight}px` : "";
      return embed(plot, specification(chart, kept(), plot.clientWidth, THEMES[theme()]));
    });
    return drawn;
  }
  const name = chart.title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/-$/, "").toLowerCase();
  const saveSvg = async () => {
    const title = { text: chart.title, subtitle: chart.note.match(/\S.{0,95}(?=\s|$)/g) ?? [] };
    const whole = await embed(element("div"), { ...specification(chart, kept(), 640, THEMES.light), title, background: "white" });
    save(`${name}.svg`, "image/svg+xml", await whole.view.toSVG());
    whole.finalize();
  };
  const saveCsv = () => save(`${name}.csv`, "text/csv", `\ufeff${chart.csv}`);
  const buttons = [element("button", { onclick: saveSvg }, "Save SVG"), element("button", { onclick: saveCsv }, "Save CSV")];
  const caption = element("figcaption", {}, element("b", {}, chart.title), element("p", {}, chart.note));
  const inputs = element("div", { className: "controls", hidden: !controls.length }, ...controls.map((each) => each.node));
  const made = element("figure", {}, caption, inputs, plot, listing, element("footer", {}, ...buttons));
  redrawers.set(made, redraw);
  return made;
}

async function fill(section) {
  for (const place of section.querySelectorAll("[data-charts]:empty")) {
    const { charts, failure } = await table(place.dataset.charts);
    const shown = charts.filter((chart) => "every" in place.dataset || !chart.controls.length);
    place.replaceChildren(...(failure ? [element("p", { className: "warning" }, failure)] : []), ...shown.map(figure));
  }
  for (const place of section.querySelectorAll("[data-list]:empty")) {
    const content = (await table(section.dataset.table))[place.dataset.list];
    if (!place.firstChild) list(place, content);
  }
  const choice = section.querySelector("#explored");
  if (choice && choice.dataset.shown !== choice.value) {
    choice.dataset.shown = choice.value;
    const tables = await Promise.all(choice.value.trim().split(" ").map(table));
    section.querySelector(".charts").replaceChildren(...tables.flatMap((each) => each.charts).filter((chart) => chart.controls.length).map(figure));
  }
}

async function show() {
  const sections = [...document.querySelectorAll("main > section")];
  const section = sections.find((each) => `#${each.id}` === location.hash) ?? sections[0];
  delete root.dataset.ready;
  for (const each of sections) each.hidden = each !== section;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${section.id}` ? "page" : null;
  await fill(section);
  await Promise.all([...section.querySelectorAll("figure")].map((each) => section.hidden || redrawers.get(each)()));
  root.dataset.ready = section.id;
}

function filter(controls) {
  const section = controls.closest("section");
  const rows = [...section.querySelectorAll("tr[data-id]")];
  const chosen = [...controls.querySelectorAll("select")].filter((each) => each.value);
  for (const row of rows) {
    const fits = chosen.every((each) => row.dataset[each.dataset.by].split("|").includes(each.value));
    row.hidden = !(fits && matches(`${row.dataset.id} ${row.textContent}`, controls.querySelector("input").value));
  }
  for (const group of section.querySelectorAll("[data-group]")) group.hidden = !group.querySelector("tr[data-id]:not([hidden])");
  controls.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

for (const controls of document.querySelectorAll("[data-filters]")) controls.oninput = () => filter(controls);
document.getElementById("theme").onclick = () => { root.dataset.theme = theme() === "dark" ? "light" : "dark"; show(); };
document.getElementById("explored")?.addEventListener("change", show);
prefersDark.onchange = show;
let width = innerWidth;
addEventListener("resize", () => { if (width !== (width = innerWidth)) show(); });
addEventListener("hashchange", () => { show(); scrollTo(0, 0); });
show();
