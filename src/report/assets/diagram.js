// The diagram of tables and references. dagre lays out each connected group, and the groups are packed in rows.

const CARD = { cap: 26, line: 17, pad: 9, columns: 8, widest: 340 };
const [GROUP_GAP, RANK_GAP] = [36, 72];
/** A pointer that moves no further than this between press and release clicks. */
const DRAG_PIXELS = 4;
/** Among more tables than this, child tables are brief. */
const MANY_TABLES = 60;
/** More tables than this are too many to read or to lay out at once. */
const MOST_TABLES = 400;

/** The tables of one collection, and those at the other ends of its references. Null is all collections. */
function around(outline, collection) {
  if (collection === null) return [...outline.tables.keys()];
  const own = (place) => outline.tables[place].collection === collection;
  const ends = outline.references.map(({ from, to }) => [from.place, to.place]).filter((pair) => pair.some(own));
  return [...new Set([...[...outline.tables.keys()].filter(own), ...ends.flat()])];
}

/** Gives a function that measures text in one font. Even in a monospaced one, Japanese letters are wider. */
function measurer(font) {
  const context = h("canvas").getContext("2d");
  context.font = `${font} ${getComputedStyle(document.documentElement).getPropertyValue("--mono")}`;
  const widths = new Map();
  const widthOf = (letter) => widths.get(letter) ?? widths.set(letter, context.measureText(letter).width).get(letter);
  return (text) => [...text].reduce((sum, letter) => sum + widthOf(letter), 0);
}

const [nameWidth, detailWidth] = [measurer("bold 12px"), measurer("10px")];

/** Cuts out the middle until the name fits in `room` pixels, since a name's end says most. */
function clipped(name, room) {
  const letters = [...name];
  let text = name;
  for (let kept = Math.min(letters.length - 1, 60); kept > 1 && nameWidth(text) > room; kept--) {
    text = [...letters.slice(0, Math.floor(kept / 2)), "…", ...letters.slice(-Math.ceil(kept / 2))].join("");
  }
  return text;
}

const shortType = (sql) => (sql.length > 16 ? sql.replace(/[(<].*| COLLATE.*| CHARACTER SET.*/, "").slice(0, 18) : sql);
const caption = (table) => (table.role === "root" ? tableName(table) : table.name);

/**
 * A table's card: its keys and references, and as many other columns as there is room for.
 * A `brief` one has only what lines end at.
 */
function cardOf(table, place, referring, brief) {
  const matters = (column) => (column.key && (!brief || table.role === "root")) || referring.includes(column.name);
  const room = brief ? 0 : table.columns.length <= CARD.columns + 1 ? Infinity : CARD.columns;
  let spare = room - table.columns.filter(matters).length;
  const columns = table.columns.filter((column) => matters(column) || spare-- > 0);
  const hidden = table.columns.length - columns.length;
  const lines = [[caption(table), grouped(table.rows)], ...columns.map(({ name, sql }) => [name, shortType(sql)])];
  const needed = Math.max(...lines.map(([left, right]) => nameWidth(left) + detailWidth(right)));
  // Widths go in steps, so that a new name rarely needs a new layout.
  const width = Math.min(CARD.widest, Math.max(160, 20 * Math.ceil((needed + 2 * CARD.pad + 16) / 20)));
  const height = CARD.cap + CARD.line * (columns.length + (hidden > 0)) + 8;
  return { table, place, columns, hidden, referring, width, height };
}

const lineMiddle = (line) => CARD.cap + 4 + CARD.line * (line + 0.5);

/** The sets of cards that links connect, each with its links. */
function connectedGroups(cards, links) {
  const graph = new dagre.graphlib.Graph();
  for (const place of cards.keys()) graph.setNode(String(place));
  for (const { one, many } of links) graph.setEdge(String(one.place), String(many.place));
  const groupOf = new Map();
  const groups = dagre.graphlib.alg.components(graph).map((places) => {
    const group = { cards: places.map(Number).sort((a, b) => a - b).map((place) => cards.get(place)), links: [] };
    for (const card of group.cards) groupOf.set(card, group);
    return group;
  });
  for (const link of links) groupOf.get(link.one).links.push(link);
  return groups;
}

/** Child tables stand to the right of their parents, and so do other collections that a table refers to. */
const pointsOn = ({ one, many }) => one.table.collection !== many.table.collection;

/** Where the boxes go, and the bends of each edge between them. */
function layOut(sizes, edges) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 16, edgesep: 10, ranksep: RANK_GAP });
  sizes.forEach(([width, height], box) => graph.setNode(`n${box}`, { width, height }));
  const ends = edges.map(([from, to], edge) => ({ v: `n${from}`, w: `n${to}`, name: `e${edge}` }));
  ends.forEach((edge, at) => edge.v !== edge.w && graph.setEdge(edge, { weight: edges[at][2] }));
  dagre.layout(graph);
  // dagre puts the first of a rank last.
  const flipped = ({ x, y }) => ({ x, y: graph.graph().height - y });
  return {
    width: graph.graph().width + (ends.some(({ v, w }) => v === w) ? 24 : 0),
    height: graph.graph().height,
    middles: sizes.map((_, box) => flipped(graph.node(`n${box}`))),
    bends: ends.map((edge) => graph.edge(edge)?.points.slice(1, -1).map(flipped) ?? []),
  };
}

function drawCard({ table, columns, hidden, referring, width, height }, pick) {
  const line = (left, leftClass, right, rightClass, middle) => {
    const room = width - 2 * CARD.pad - 8 - detailWidth(right);
    return [
      svg("text", { x: CARD.pad, y: middle, class: leftClass }, clipped(left, room)),
      svg("text", { x: width - CARD.pad, y: middle, class: rightClass }, right),
    ];
  };
  const kind = (column) => (referring.includes(column.name) ? "refers" : column.key && "key");
  const more = columns.length > 0 ? `and ${hidden} more` : counted(hidden, "column");
  const attributes = { class: `node ${table.role}`, tabindex: 0, role: "button" };
  const onclick = (event) => pick(Number(event.currentTarget.dataset.place));
  return svg("g", { ...attributes, onclick, onkeydown: (event) => event.key === "Enter" && onclick(event) },
    svg("title", {}, `${tableName(table)}: ${counted(table.rows, "row")}`),
    svg("rect", { class: "card", width, height, rx: 6 }),
    svg("path", { class: "cap", d: `M0 ${CARD.cap}V6Q0 0 6 0H${width - 6}Q${width} 0 ${width} 6V${CARD.cap}Z` }),
    svg("rect", { class: "frame", width, height, rx: 6 }),
    line(caption(table), "name", grouped(table.rows), "rows", CARD.cap / 2),
    columns.map((column, at) => line(column.name, kind(column), shortType(column.sql), "type", lineMiddle(at))),
    hidden > 0 && svg("text", { x: CARD.pad, y: lineMiddle(columns.length), class: "more" }, more));
}

/** A line from a key to what refers to it, with a crow's foot at the end that has many. */
function drawLink({ one, many, reference, bends }) {
  const row = (card, end) => card.columns.findIndex(({ name }) => name === end?.columns[0]);
  const anchor = (card, end, towards) => {
    const side = !towards || towards.x > card.x + card.width / 2 ? 1 : -1;
    const y = card.y + (row(card, end) < 0 ? CARD.cap / 2 : lineMiddle(row(card, end)));
    return { x: card.x + (side > 0 ? card.width : 0), y, side };
  };
  const [start, end] = [anchor(one, reference?.to, bends[0]), anchor(many, reference?.from, bends.at(-1))];
  const foot = { x: end.x + 8 * end.side, y: end.y };
  let path = `M${start.x} ${start.y}`;
  if (one === many) path += `C${start.x + 30} ${start.y} ${foot.x + 18} ${foot.y} ${foot.x} ${foot.y}`;
  else {
    // Every other bend stands beside the boxes of a rank, where the line must pass straight.
    const reach = (bend, at) => Math.abs(bend.x - bends[at - 1].x) - RANK_GAP / 2;
    const straights = bends.flatMap((bend, at) =>
      at % 2 ? [-1, 1].map((way) => ({ x: bend.x + way * start.side * reach(bend, at), y: bend.y })) : []);
    const leave = bends.length ? [{ x: bends[0].x - (RANK_GAP / 2) * start.side, y: start.y }] : [];
    const arrive = bends.length ? [{ x: bends.at(-1).x - (RANK_GAP / 2 - 8) * end.side, y: end.y }] : [];
    [...leave, ...straights, ...arrive, foot].reduce((from, to) => {
      const middle = (from.x + to.x) / 2;
      path += `C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
      return to;
    }, start);
  }
  const single = reference
    ? reference.cardinality.startsWith("one")
    : ["subdocument", "more"].includes(many.table.role);
  const toes = (single ? [0] : [-4, 0, 4]).map((toe) => `M${foot.x} ${foot.y}L${end.x} ${end.y + toe}`).join("");
  return svg("g", { class: reference ? "edge reference" : "edge", "data-ends": `${one.place} ${many.place}` },
    reference && svg("title", {}, `${many.table.name}.${reference.from.columns} → ${one.table.name}`),
    svg("path", { d: path }),
    svg("path", { d: `${toes}M${start.x + 6 * start.side} ${start.y - 4}v8` }));
}

class Diagram {
  #layouts = new Map();
  #links = svg("g");
  #cards = new LongList(svg("g"), (face) => drawCard(face, this.pick), MOST_TABLES);
  #size = [1, 1];
  /** Null while the drawing follows the size of its pane. */
  #zoom = null;

  /** `pick` gets the place of a table that is chosen. Fitting shrinks it no further than `leastZoom`. */
  constructor(pick, leastZoom) {
    Object.assign(this, { pick, leastZoom });
    this.drawing = svg("svg", { role: "none" }, this.#links, this.#cards.parent);
    this.element = h("div", { class: "diagram", tabindex: 0, role: "group", "aria-label": "Diagram of the tables" },
      this.drawing);
    const button = (text, label, onclick) =>
      h("button", { class: "small", title: label, "aria-label": label, onclick }, text);
    this.buttons = [
      button("−", "Zoom out", () => this.#scale(this.#current() / 1.25)),
      button("+", "Zoom in", () => this.#scale(this.#current() * 1.25)),
      button("Fit", "Fit the whole diagram", () => this.#scale(this.#fitting())),
    ];
    this.#panByDragging();
    this.element.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.#scale(this.#current() * Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150));
    });
    // The lines of the table that is pointed at stand out from the others.
    const light = ({ target }) => {
      const place = target.closest(".node")?.dataset.place;
      for (const edge of this.#links.querySelectorAll(".edge")) {
        edge.classList.toggle("faint", place !== undefined && !edge.matches(`[data-ends~="${place}"]`));
      }
    };
    fill(this.element, { onpointerover: light, onfocusin: light, onpointerleave: light }, []);
    new ResizeObserver(() => this.#scale(this.#zoom)).observe(this.element, { box: "border-box" });
  }

  /** Draws one collection among its neighbours or, given null, all. `afresh` forgets the zoom. */
  show(outline, collection, afresh) {
    const places = around(outline, collection);
    const isOwn = (table) => collection === null || table.collection === collection;
    const worthDrawing = places.filter((place) =>
      outline.tables[place].role !== "overflow" || outline.tables[place].rows > 0);
    const chosen = new Set(worthDrawing.slice(0, MOST_TABLES));
    const isDrawn = (ends) =>
      ends.every((place) => chosen.has(place)) && ends.some((place) => isOwn(outline.tables[place]));
    const references = outline.references.filter(({ from, to }) => isDrawn([from.place, to.place]));
    const referring = (place) => references.flatMap(({ from }) => (from.place === place ? from.columns : []));
    const isBrief = (table) =>
      !isOwn(table) || table.role === "overflow" || (table.role !== "root" && chosen.size > MANY_TABLES);
    const card = (place) => cardOf(outline.tables[place], place, referring(place), isBrief(outline.tables[place]));
    const cards = new Map([...chosen].map((place) => [place, card(place)]));
    const links = [
      ...[...cards.values()].map((many) => ({ one: cards.get(many.table.parent), many })).filter(({ one }) => one),
      ...references.map((reference) =>
        ({ one: cards.get(reference.to.place), many: cards.get(reference.from.place), reference })),
    ];
    this.#arrange(connectedGroups(cards, links));
    const left = worthDrawing.length - chosen.size;
    setChildren(this.#links,
      left > 0 && svg("text", { y: -8, class: "more" }, `${counted(left, "further table")} not drawn`),
      links.map(drawLink));
    // Text is slow to set, so cards that look as they did are only moved.
    const faces = [...cards.values()].map(({ table, place, x, y, ...face }) =>
      ({ ...face, table: { ...table, columns: null, parent: null } }));
    this.#cards.show(faces);
    [...cards.values()].forEach(({ place, x, y }, at) => {
      const [node, transform] = [this.#cards.parent.children[at], `translate(${x} ${y})`];
      if (node.getAttribute("transform") !== transform) node.setAttribute("transform", transform);
      Object.assign(node.dataset, { place, focus: `node ${place}` });
    });
    this.drawing.setAttribute("viewBox", `-16 -16 ${this.#size.join(" ")}`);
    this.element.style.setProperty("--natural-height", `${this.#size[1]}px`);
    this.#scale(afresh ? null : this.#zoom);
    // dagre puts a table amid all that refer to it, which can be far from the drawing's corner.
    const lines = Map.groupBy(links.flatMap(({ one, many }) => [one, many]), (card) => card);
    const weight = (card) => (isOwn(card.table) && card.table.role === "root" ? lines.get(card)?.length ?? 0 : -1);
    const hub = [...cards.values()].reduce((best, card) => (weight(card) > weight(best) ? card : best));
    if (afresh) this.#reveal(this.element.querySelector(`[data-place="${hub.place}"]`));
  }

  /** Marks one table, and brings it into view. */
  mark(place) {
    this.element.querySelector(".current")?.classList.remove("current");
    const node = this.element.querySelector(`[data-place="${place}"]`);
    node?.classList.add("current");
    if (node) this.#reveal(node);
  }

  #reveal(node) {
    const [box, pane] = [node.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const shift = (low, high) =>
      (box[low] >= pane[low] && box[high] <= pane[high] ? 0 : (box[low] + box[high] - pane[low] - pane[high]) / 2);
    this.element.scrollBy(shift("left", "right"), shift("top", "bottom"));
  }

  /** A drag moves the drawing, also where it starts on a table, and is then no click on that table. */
  #panByDragging() {
    const pane = this.element;
    let grip = null;
    pane.addEventListener("pointerdown", (event) => {
      const isOnDrawing = event.target !== pane
        || (event.offsetX < pane.clientWidth && event.offsetY < pane.clientHeight);
      const grips = isOnDrawing && event.pointerType === "mouse";
      grip = grips ? { x: event.clientX, y: event.clientY, left: pane.scrollLeft, top: pane.scrollTop } : null;
    });
    pane.addEventListener("pointermove", (event) => {
      if (!grip || event.buttons !== 1) return;
      const [right, down] = [event.clientX - grip.x, event.clientY - grip.y];
      grip.dragged ||= Math.hypot(right, down) > DRAG_PIXELS;
      if (!grip.dragged) return;
      pane.setPointerCapture(event.pointerId);
      pane.scrollTo(grip.left - right, grip.top - down);
    });
    const endDrag = (event) => {
      if (grip?.dragged) event.stopPropagation();
      grip = null;
    };
    pane.addEventListener("click", endDrag, { capture: true });
  }

  /** Lays out each group, unless it is as it was, and packs them to about the shape of the pane. */
  #arrange(groups) {
    const earlier = this.#layouts;
    this.#layouts = new Map();
    for (const group of groups) {
      const box = (card) => group.cards.indexOf(card);
      const shape = [
        group.cards.map(({ width, height }) => [width, height]),
        group.links.map((link) =>
          (pointsOn(link) ? [box(link.many), box(link.one), 1] : [box(link.one), box(link.many), 4])),
      ];
      const key = JSON.stringify(shape);
      group.layout = this.#layouts.get(key) ?? earlier.get(key) ?? layOut(...shape);
      this.#layouts.set(key, group.layout);
    }
    const area = groups.reduce((sum, { layout }) => sum + (layout.width + GROUP_GAP) * (layout.height + GROUP_GAP), 0);
    const aspect = this.element.offsetWidth / this.element.offsetHeight || 1.6;
    const widest = Math.max(1.15 * Math.sqrt(area * aspect), ...groups.map(({ layout }) => layout.width));
    // Tallest first; each goes on a shelf, under an earlier one where there is room.
    const stacks = [];
    let [x, top, bottom, width] = [0, 0, 0, 0];
    for (const group of groups.toSorted((a, b) => b.layout.height - a.layout.height)) {
      const { layout } = group;
      let stack = stacks.find((stack) => layout.width <= stack.width && stack.y + layout.height <= stack.bottom);
      if (!stack) {
        if (x + layout.width > widest) [x, top] = [0, bottom + GROUP_GAP];
        bottom = Math.max(bottom, top + layout.height);
        stacks.push((stack = { x, y: top, width: layout.width, bottom }));
        width = Math.max(width, x + layout.width);
        x += layout.width + GROUP_GAP;
      }
      const shifted = ({ x, y }) => ({ x: x + stack.x, y: y + stack.y });
      layout.middles.map(shifted).forEach(({ x, y }, at) => {
        const card = group.cards[at];
        [card.x, card.y] = [x - card.width / 2, y - card.height / 2];
      });
      layout.bends.forEach((bends, at) =>
        (group.links[at].bends = (pointsOn(group.links[at]) ? bends.toReversed() : bends).map(shifted)));
      stack.y += layout.height + GROUP_GAP;
    }
    this.#size = [width + 32, bottom + 32];
  }

  #fitting() {
    return Math.min(1, (this.element.offsetWidth - 1) / this.#size[0], (this.element.offsetHeight - 1) / this.#size[1]);
  }

  #current() {
    return this.#zoom ?? Math.max(this.leastZoom, this.#fitting());
  }

  /** Keeps the middle of the pane where it is. */
  #scale(zoom) {
    const pane = this.element;
    const middle = zoom !== null && zoom !== this.#zoom && [
      (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth,
      (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight,
    ];
    this.#zoom = zoom && Math.max(0.02, Math.min(3, zoom));
    const [width, height] = this.#size.map((side) => side * this.#current());
    fill(this.drawing, { width, height }, []);
    if (!middle) return;
    const [x, y] = [middle[0] * pane.scrollWidth, middle[1] * pane.scrollHeight];
    pane.scrollTo(x - pane.clientWidth / 2, y - pane.clientHeight / 2);
  }
}

