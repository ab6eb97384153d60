"use strict";
// Draws a board and its legend on any page that also has board.css. One unit of the SVG is one cell.
// Cells are numbered `row * width + column`, and `board_data` in board.py makes what `Board.show` takes.

const CROSS = "M.3 .3l.4 .4m0-.4l-.4 .4";
const DIAMOND = "M.5 .22l.28 .28l-.28 .28l-.28-.28z";

// By the character of its `Mark`. Each has a shape of its own, so none depends on colour.
const MARKS = {
  o: { name: "miss", fired: true, means: "a shot that found water", shapes: [["circle", { cx: 0.5, cy: 0.5, r: 0.11, class: "miss" }]] },
  X: { name: "hit", fired: true, means: "a shot that found a ship", shapes: [["path", { d: CROSS, class: "hit" }]] },
  "#": {
    name: "sunk",
    fired: true,
    means: "part of a ship that has sunk",
    shapes: [
      ["circle", { cx: 0.5, cy: 0.5, r: 0.33, class: "sunk" }],
      ["path", { d: "M.37 .37l.26 .26m0-.26l-.26 .26", class: "sunk-cross" }],
    ],
  },
  "~": { name: "read empty", means: "a ping found water here", shapes: [["path", { d: "M.24 .5q.13-.2 .26 0t.26 0", class: "read-empty" }]] },
  "!": { name: "sonar contact", means: "a ping found a ship here", shapes: [["path", { d: DIAMOND, class: "contact" }]] },
  "-": { name: "stale empty", means: "read as water before a ship moved, so a ship may lie here now", shapes: [["path", { d: "M.33 .5h.34", class: "stale" }]] },
  "?": {
    name: "stale contact",
    means: "read as a ship before a ship moved, so it may have gone",
    shapes: [["path", { d: "M.5 .25l.25 .25l-.25 .25l-.25-.25z", class: "stale" }]],
  },
  "+": { name: "picked", fired: true, means: "a shot of a volley that has yet to land", shapes: [["path", { d: "M.5 .25v.5M.25 .5h.5", class: "picked" }]] },
};

function draw(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function drawMark(parent, symbol, x = 0, y = 0) {
  const group = draw(parent, "g", { class: "mark", "data-mark": MARKS[symbol].name, transform: `translate(${x} ${y})` });
  for (const [tag, attributes] of MARKS[symbol].shapes) draw(group, tag, attributes);
}

// Puts an item for each of these marks at the start of a list of class "legend". Other characters are skipped.
function drawLegend(list, symbols, { explained = false } = {}) {
  const items = [...symbols].filter((symbol) => symbol in MARKS).map((symbol) => {
    const { name, means } = MARKS[symbol];
    const item = document.createElement("li");
    drawMark(draw(item, "svg", { viewBox: "0 0 1 1", "aria-hidden": true }), symbol);
    item.append(explained ? `${name}: ${means}` : name);
    return item;
  });
  list.prepend(...items);
}

function percent(chance) {
  return chance > 0 && chance < 0.0005 ? "under 0.1%" : `${(100 * chance).toFixed(1)}%`;
}

// A cell has room for two digits, and neither end may pass for a certainty.
function wholePercent(chance) {
  const whole = Math.round(100 * chance);
  if (whole === 0 && chance > 0) return "<1";
  return whole === 100 && chance < 1 ? ">99" : String(whole);
}

class Board {
  // Fills an empty <svg class="board">. `cells` are its squares, which get the pointer's events and have `data-cell="B7"`.
  constructor(svg, height, width) {
    Object.assign(this, { svg, height, width });
    const letter = (column) => String.fromCharCode("A".charCodeAt() + column);
    svg.setAttribute("viewBox", `-0.7 -0.7 ${width + 0.8} ${height + 0.8}`);
    for (let column = 0; column < width; column++) draw(svg, "text", { x: column + 0.5, y: -0.35, class: "label" }, letter(column));
    for (let row = 0; row < height; row++) draw(svg, "text", { x: -0.38, y: row + 0.5, class: "label" }, row + 1);
    this.names = Array.from({ length: height * width }, (_, cell) => letter(cell % width) + (Math.floor(cell / width) + 1));
    this.cells = this.names.map((name, cell) => draw(svg, "rect", { ...this.box(this.area(cell)), class: "cell", "data-cell": name }));
    this.overlay = draw(svg, "g", { "pointer-events": "none" });
  }

  // `marks` has a character for each cell, and `ships` an area for each ship: [row, column, height, width].
  // With `odds`, one for each cell, those not yet fired at are shaded and numbered.
  show({ marks, ships = [], odds = null }) {
    this.overlay.replaceChildren();
    for (const ship of ships) this.hull(ship);
    const open = (cell) => !MARKS[marks[cell]]?.fired;
    const most = odds ? Math.max(...odds.filter((_, cell) => open(cell))) : 0;
    this.cells.forEach((element, cell) => {
      const [y, x] = this.area(cell);
      const numbered = odds && open(cell);
      element.style.setProperty("--depth", `${numbered && most ? (100 * odds[cell]) / most : 0}%`);
      if (odds) element.dataset.odds = odds[cell];
      else delete element.dataset.odds;
      if (numbered) draw(this.overlay, "text", { x: x + 0.5, y: y + 0.5 }, wholePercent(odds[cell]));
      else if (marks[cell] in MARKS) drawMark(this.overlay, marks[cell], x, y);
    });
  }

  // A ship's shape, until the next `show`. `kind` is its class.
  hull(area, kind = "hull") {
    return draw(this.overlay, "rect", { ...this.box(area, 0.1), rx: 0.4, class: kind });
  }

  // A frame round a cell, or with a `reach` of 1 round a ping's block, until the next `show`. `kind` is its class.
  outline(cell, kind, reach = 0) {
    return draw(this.overlay, "rect", { ...this.box(this.area(cell, reach), 0.04), rx: 0.12, class: kind });
  }

  area(cell, reach = 0) {
    const [row, column] = [Math.floor(cell / this.width), cell % this.width];
    const [top, left] = [Math.max(row - reach, 0), Math.max(column - reach, 0)];
    return [top, left, Math.min(row + reach + 1, this.height) - top, Math.min(column + reach + 1, this.width) - left];
  }

  box([row, column, height, width], inset = 0) {
    return { x: column + inset, y: row + inset, width: width - 2 * inset, height: height - 2 * inset };
  }
}
