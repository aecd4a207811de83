// The report's frame. It shows one target at a time, and the address names the table or section that was last gone to.

/** The target that is shown. */
let report = null;

const diagram = new Diagram((place) => goTo(tableAddress(report.tables[place])), 0.45);
const scope = select({ "aria-label": "What the diagram shows", onchange: () => drawDiagram(true) }, []);
const drawDiagram = (afresh) => diagram.show(report, scope.value === "all" ? null : Number(scope.value), afresh);
const legend = h("div", { class: "legend grow" },
  h("b", { class: "key" }, "key"), h("b", { class: "refers" }, "reference"), "Numbers count rows.");

const cards = h("div", { class: "cards" });
const cardList = new LongList(cards, (item) => tableCard(report, item), 100);
const search = searchBox("Find a table or column", () => showCards(true));
const noCards = h("p", { class: "panel empty", role: "status", hidden: true });
lists.set("tables", cardList);

/** Gives the items that it lists. */
function showCards(fromTop) {
  const items = searched(report.tables, search).map((item) => ({ ...item, target: report.target }));
  cardList.show(items, fromTop);
  Object.assign(noCards,
    { hidden: items.length > 0, textContent: `No table or column matches “${search.value.trim()}”.` });
  return items;
}

/** The card of a table, if the target has one of that name. A search that hides it gives way. */
function cardNamed(name) {
  const place = report.tables.findIndex((table) => tableName(table) === name);
  if (place < 0) return null;
  const position = () => showCards(false).findIndex((item) => item.place === place);
  // Making all the cards before a late one would take long.
  if (position() < 0 || position() > MOST_TABLES) {
    search.value = place > MOST_TABLES ? collectionName(report.tables[place].collection) : "";
  }
  return cardList.reach(position());
}

/** Where the reader is: the first section or card that is not above the bar, and how far down the window it starts. */
function placeNow() {
  const isBelowBar = (part) => part.getBoundingClientRect().bottom > bar.getBoundingClientRect().bottom + 24;
  const part = [...document.querySelectorAll(".figures, main [id], .cards > *")].find(isBelowBar);
  const top = part?.getBoundingClientRect().top;
  return { id: part?.id, name: part?.dataset.name, top, search: search.value, scrollY };
}

function returnTo(place) {
  search.value = place.search;
  showCards(false);
  const part = place.name === undefined ? document.getElementById(place.id) : cardNamed(place.name);
  if (part) scrollBy(0, part.getBoundingClientRect().top - place.top);
  else scrollTo(0, place.scrollY);
}

/** Each jump is an entry of the history, so that Back returns to where it began. */
function goTo(address) {
  history.replaceState(placeNow(), "");
  history.pushState(null, "", address);
  followAddress();
}

function followAddress() {
  if (history.state) return returnTo(history.state);
  const name = new URLSearchParams(location.hash.slice(1)).get("table");
  const part = name === null ? document.getElementById(location.hash.slice(1)) : cardNamed(name);
  part?.scrollIntoView();
  part?.focus({ preventScroll: true });
}

function onClick(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(link.hash);
}

const [above, below] = [h("div", { class: "parts" }), h("div", { class: "parts" })];

function showTarget(target) {
  const isFirst = report === null;
  report = unpacked(target);
  const scopes = [
    ...(report.tables.length <= MOST_TABLES || scope.value === "all" ? [["all", "All collections"]] : []),
    ...RUN.collections.map((_, place) => [String(place), collectionName(place)]),
  ];
  setChildren(scope, optionsOf(scopes, scope.value));
  setChildren(above, figures(report), attentionSection(report), inputNotes(), changeSection());
  setChildren(below, loadSection(), referenceSection(report), treeSection(report), maskSection(),
    overflowSection(report), decisionSection(report), skippedSection(report));
  drawDiagram(isFirst);
  showCards(false);
}

function switchTarget() {
  const place = placeNow();
  showTarget(RUN.targets[targetChoice.selectedIndex]);
  returnTo(place);
}

const targetChoice = select({ onchange: switchTarget }, RUN.targets.map(({ target, title }) => [target, title]));
const sections = ["Diagram", "Load", "References", "Overflow", "Decisions", "Skipped", "Tables"];
const bar = h("header", { class: "bar" },
  h("h1", {}, h("b", {}, "unbson"), " report"),
  h("nav", { class: "grow" }, sections.map((name) => h("a", { href: `#${name.toLowerCase()}` }, name))),
  h("label", {}, "Target", targetChoice),
  themeButton());
document.body.append(bar, h("main", { class: "parts" },
  above,
  h("section", { class: "panel", id: "diagram" },
    h("header", {}, h("h2", {}, "Diagram"), legend, scope, diagram.buttons), diagram.element),
  below,
  h("div", { id: "tables" }, h("h2", { class: "grow" }, "Tables"), search),
  h("div", { class: "results" }, noCards, cards),
  h("p", { class: "quiet" },
    `Written by unbson ${RUN.version}. It holds names and counts, and no values from the data.`)));

// The bar has more lines in a narrow window, and must not cover what one jumps to.
const clearBar = () => (document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight + 12}px`);
clearBar();
new ResizeObserver(clearBar).observe(bar);
showTarget(RUN.targets[0]);
followAddress();
addEventListener("click", onClick);
addEventListener("popstate", () => setTimeout(followAddress));
addEventListener("beforeprint", () => lists.forEach((list) => list.reach(Infinity)));
