"use strict";
// Draws a board and its legend on any page that also has board.css and marks.js. One unit of the SVG is one cell.
// Cells are numbered `row * width + column`, and `board_data` in board.py makes what `Board.show` takes.

const SHIP = "S";

function draw(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function drawMark(parent, symbol, x = 0, y = 0, size = 1) {
  const group = draw(parent, "g", { class: "mark", "data-mark": MARKS[symbol].name, transform: `translate(${x} ${y}) scale(${size})` });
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
  // With `odds`, one for each cell, those not yet fired at are shaded and numbered. A reading then moves to a corner.
  show({ marks, ships = [], odds = null }) {
    this.overlay.replaceChildren();
    for (const ship of ships) this.hull(ship);
    const open = (cell) => !MARKS[marks[cell]]?.fired;
    const most = odds ? Math.max(...odds.filter((_, cell) => open(cell))) : 0;
    this.cells.forEach((element, cell) => {
      const [y, x] = this.area(cell);
      const numbered = odds && open(cell);
      const isMarked = marks[cell] in MARKS && marks[cell] !== SHIP;
      element.style.setProperty("--depth", `${(numbered && most ? 100 * (odds[cell] / most) : 0).toFixed(1)}%`);
      if (odds) element.dataset.odds = odds[cell];
      else delete element.dataset.odds;
      if (isMarked) drawMark(this.overlay, marks[cell], x, y, numbered ? 0.6 : 1);
      const centre = isMarked ? { x: x + 0.6, y: y + 0.7 } : { x: x + 0.5, y: y + 0.5 };
      if (numbered) draw(this.overlay, "text", centre, wholePercent(odds[cell]));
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
