"use strict";
// Boards that take a pointer, a finger or the keyboard. Whether a move is allowed is for the server to say.

const clamp = (value, most) => Math.max(0, Math.min(value, most));
const covers = ([top, left, height, width], [row, column]) =>
  row >= top && row < top + height && column >= left && column < left + width;

// One stop for Tab, within which the arrow keys move a cursor. It calls `onPick` and `onCursor` with a cell.
class InputBoard extends Board {
  onPick = () => {};
  onCursor = () => {};
  cursor = 0;
  reach = 0;
  takesKeys = true;

  constructor(figure, { rows, columns }) {
    super(
      draw(figure, "svg", { class: "board", role: "group", "aria-label": figure.querySelector("b").textContent }),
      rows.length,
      columns.length,
    );
    this.note = figure.querySelector("small");
    this.ring = draw(this.svg, "rect", { class: "cursor", rx: 0.12 });
    this.cells.forEach((element, cell) => {
      element.setAttribute("role", "button");
      element.setAttribute("tabindex", cell ? -1 : 0);
      element.addEventListener("focus", () => this.moveCursor(cell));
      element.addEventListener("pointerenter", () => this.aim(cell));
      element.addEventListener("click", (event) => this.click(cell, event));
    });
    this.svg.addEventListener("keydown", (event) => this.pressKey(event));
  }

  // A double click would otherwise fire after a ping, or on a board that is new.
  click(cell, event) {
    if (!isRepeat(event, cell)) this.onPick(cell);
  }

  pressKey(event) {
    if (!this.takesKeys || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) this.step(...ARROWS[event.key]);
    else if (event.key !== "Enter" && event.key !== " ") return;
    else if (!event.repeat) this.enter();
    event.preventDefault();
  }

  enter() {
    this.onPick(this.cursor);
  }

  step(down, across) {
    const [row, column] = this.area(this.cursor);
    this.focus(this.cellAt(row + down, column + across));
  }

  cellAt(row, column) {
    return clamp(row, this.height - 1) * this.width + clamp(column, this.width - 1);
  }

  focus(cell = this.cursor) {
    this.cells[cell].focus({ preventScroll: true });
  }

  moveCursor(cell) {
    this.cells[this.cursor].setAttribute("tabindex", -1);
    this.cells[(this.cursor = cell)].setAttribute("tabindex", 0);
    this.aim(cell);
    this.onCursor(cell);
  }

  aim(cell) {
    for (const [name, value] of Object.entries(this.box(this.area(cell, this.reach), 0.02))) {
      this.ring.setAttribute(name, value);
    }
  }

  show({ marks, ships = [], odds = null, notes = [], last = [], moved = null }) {
    super.show({ marks, ships, odds });
    this.note.textContent = notes.join(" · ");
    if (moved !== null) this.hull(ships[moved], "moved");
    for (const { cell, reach } of last) this.outline(cell, "played", reach);
    this.cells.forEach((element, cell) => {
      const mark = MARKS[marks[cell]];
      const chance = odds && !mark?.fired && percent(odds[cell]);
      element.ariaLabel = [this.names[cell], mark?.name, chance].filter(Boolean).join(", ");
    });
  }
}

// Rangefinder's points, with y upwards and a circle for each guess.
class OceanBoard extends InputBoard {
  constructor(figure, grid) {
    super(figure, grid);
    const [{ rows, columns }, every] = [grid, Math.ceil(Math.max(this.width, this.height) / 12)];
    this.names = this.names.map((_, cell) => `(${columns[cell % this.width]}, ${rows[Math.floor(cell / this.width)]})`);
    this.cells.forEach((element, cell) => (element.dataset.cell = this.names[cell]));
    for (const label of this.svg.querySelectorAll(".label")) label.remove();
    const label = (text, x, y) =>
      (draw(this.svg, "text", { x, y, class: "label" }, text).style.fontSize = `${0.36 * every}px`);
    columns.forEach((text, index) => index % every || label(text, index + 0.5, this.height + 0.35 * every));
    rows.forEach((text, index) => index % every || label(text, -0.38 * every, this.height - index - 0.5));
    this.svg.setAttribute(
      "viewBox",
      `${-0.8 * every} ${-0.1 * every} ${this.width + every} ${this.height + 0.8 * every}`,
    );
    this.circles = draw(this.svg, "svg", { width: this.width, height: this.height, "pointer-events": "none" });
    this.overlay.before(this.circles);
  }

  area(cell) {
    return [this.height - 1 - Math.floor(cell / this.width), cell % this.width, 1, 1];
  }

  cellAt(row, column) {
    return super.cellAt(this.height - 1 - row, column);
  }

  show(board) {
    super.show({ ...board, notes: [], ships: board.ships.map(([y, x]) => this.area(y * this.width + x)) });
    this.circles.replaceChildren();
    for (const [cell, r] of board.circles) {
      const [y, x] = this.area(cell);
      draw(this.circles, "circle", { cx: x + 0.5, cy: y + 0.5, r, class: "range" });
    }
  }
}

// While `editable`, a ship can be held, and its outline moved and turned.
// It calls `onDrop`, `onTurn`, `onHold` and `onDamaged`.
class FleetBoard extends InputBoard {
  held = null; // { ship, length, row, column, way }
  lastHeld = 0;

  constructor(figure, grid) {
    super(figure, grid);
    this.svg.addEventListener("pointerdown", (event) => this.editable && !event.button && this.press(event));
    this.svg.addEventListener("pointermove", (event) => this.drag && this.follow(event));
    this.svg.addEventListener("pointerup", (event) => this.drag && this.lift(event));
    this.svg.addEventListener("pointercancel", () => this.drag && this.release());
  }

  get editable() {
    return this.svg.classList.contains("editable");
  }

  set editable(editable) {
    this.svg.classList.toggle("editable", editable);
    if (!editable) this.held = this.drag = null;
  }

  get heldArea() {
    const { row, column, length, way } = this.held;
    return way === "v" ? [row, column, length, 1] : [row, column, 1, length];
  }

  // What the server is told of the held ship.
  get heldPlace() {
    return { ship: this.held.ship, cell: this.cellAt(this.held.row, this.held.column), way: this.held.way };
  }

  // Whether the held ship's outline has left the place that the server knows.
  get isAdrift() {
    return Boolean(this.held) && String(this.heldArea) !== String(this.board.ships[this.held.ship]);
  }

  show(board) {
    super.show((this.board = board));
    if (this.held) this.hull(this.heldArea, "held");
  }

  shipAt(point) {
    return this.board.ships.findIndex((area) => covers(area, point));
  }

  isDamaged(ship) {
    return this.cells.some(
      (_, cell) => MARKS[this.board.marks[cell]]?.fired && covers(this.board.ships[ship], this.area(cell)),
    );
  }

  // Picks a ship up if it may move, after putting down the last. Returns whether it did.
  take(ship) {
    if (this.isDamaged(ship)) {
      this.onDamaged();
      return false;
    }
    if (this.isAdrift) this.onDrop(false);
    this.hold(ship);
    this.onHold();
    return true;
  }

  hold(ship) {
    this.lastHeld = ship;
    const [row, column, height, width] = this.board.ships[ship];
    this.held = { ship, row, column, length: Math.max(height, width), way: height > 1 ? "v" : "h" };
    this.show(this.board);
  }

  release() {
    this.held = this.drag = null;
    this.show(this.board);
    this.onHold();
  }

  // Keeps the whole ship on the board.
  slide(row, column) {
    const [, , height, width] = this.heldArea;
    Object.assign(this.held, { row: clamp(row, this.height - height), column: clamp(column, this.width - width) });
    this.show(this.board);
  }

  // The held ship, or else the one at the cursor, the last one held, or the first that may move.
  turn() {
    const candidates = [this.shipAt(this.area(this.cursor)), this.lastHeld, ...this.board.ships.keys()];
    if (!this.held) this.take(candidates.find((ship) => ship >= 0 && !this.isDamaged(ship)));
    this.held.way = this.held.way === "h" ? "v" : "h";
    this.slide(this.held.row, this.held.column);
    this.onTurn();
  }

  pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [Math.floor(y), Math.floor(x)];
  }

  press(event) {
    const from = this.pointOf(event);
    if (!covers([0, 0, this.height, this.width], from)) return;
    const wasHeld = Boolean(this.held) && covers(this.heldArea, from);
    const ship = wasHeld ? this.held.ship : this.shipAt(from);
    if (ship >= 0 && !wasHeld && !this.take(ship)) return;
    if (ship < 0 && this.held) this.slide(...from);
    if (!this.held) return;
    this.drag = { wasHeld, moved: ship < 0, grip: [from[0] - this.held.row, from[1] - this.held.column] };
    this.svg.setPointerCapture(event.pointerId);
  }

  follow(event) {
    const [[row, column], { grip }, before] = [this.pointOf(event), this.drag, this.heldPlace.cell];
    this.slide(row - grip[0], column - grip[1]);
    this.drag.moved ||= this.heldPlace.cell !== before;
  }

  lift() {
    const { moved, wasHeld } = this.drag;
    this.drag = null;
    if (moved) this.onDrop(false);
    else if (wasHeld) this.turn();
  }

  // A pointer's clicks were dealt with as they were pressed and lifted. A screen reader's come alone.
  click(cell, event) {
    if (!this.editable) return super.click(cell, event);
    if (event.detail) return;
    this.moveCursor(cell);
    if (this.held) this.slide(...this.area(cell));
    this.enter();
  }

  enter() {
    if (!this.editable) return super.enter();
    if (this.held) return this.onDrop(true);
    if (this.shipAt(this.area(this.cursor)) >= 0) this.take(this.shipAt(this.area(this.cursor)));
  }

  step(down, across) {
    if (!this.held) return super.step(down, across);
    this.slide(this.held.row + down, this.held.column + across);
    this.focus(this.heldPlace.cell);
  }
}
