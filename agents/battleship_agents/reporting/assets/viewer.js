"use strict";
// Steps through the games that viewer.py packs. Names reach the page through textContent alone.

const ODDS_STEPS = 65535;
const PLAY_MILLISECONDS = 450;
const SWIPE_PIXELS = 40;

function unpackOdds(packed) {
  const bytes = atob(packed);
  const step = (cell) => bytes.charCodeAt(2 * cell) + 256 * bytes.charCodeAt(2 * cell + 1);
  return Array.from({ length: bytes.length / 2 }, (_, cell) => step(cell) / ODDS_STEPS);
}

class CaptionedBoard extends Board {
  constructor(figure, { height, width }) {
    super(figure.querySelector("svg"), height, width);
    this.note = figure.querySelector("small");
  }

  // `outlines` are pairs of a class and its areas. Those of a reposition would give a hidden ship away.
  show({ marks, ships = [], note, outlines = [], odds = null }) {
    super.show({ marks, ships, odds });
    for (const [kind, areas] of outlines) {
      if (kind === "played") for (const area of areas) draw(this.overlay, "rect", { ...this.box(area, 0.04), rx: 0.12, class: kind });
      else if (ships.length) this.hull(areas[0], kind);
    }
    this.note.textContent = note;
  }

  // The agent cannot always tell which of its hits are a wreck's. Whoever sees the ships can.
  withWrecks(marks, ships) {
    const known = [...marks];
    for (const [row, column, height, width] of ships) {
      const cells = Array.from({ length: height * width }, (_, step) => row * this.width + column + step * (height > 1 ? this.width : 1));
      if (cells.every((cell) => "X#".includes(marks[cell]))) for (const cell of cells) known[cell] = "#";
    }
    return known.join("");
  }
}

class Viewer {
  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.data = JSON.parse(this.find("script").textContent);
    [this.agentList, this.gameList] = root.querySelectorAll("select");
    this.slider = this.find("[type=range]");
    this.boards = {};
    for (const figure of root.querySelectorAll("figure")) this.boards[figure.className] = new CaptionedBoard(figure, this.data);
    this.data.agents.forEach((agent, index) => this.agentList.add(new Option(agent.name, index)));
    const isSonar = (symbol) => symbol !== SHIP && !MARKS[symbol]?.fired;
    drawLegend(this.find(".legend"), [...this.data.legend].filter((symbol) => !isSonar(symbol)));
    drawLegend(this.find(".legend.explained"), [...this.data.legend].filter(isSonar), { explained: true });
    this.commands = {
      first: () => this.go(0),
      back: () => this.go(this.move - 1),
      play: () => (this.timer ? this.pause() : this.play()),
      next: () => this.go(this.move + 1),
      last: () => this.go(Infinity),
      costliest: () => this.go(this.game.costliest ? this.game.costliest - 1 : this.move),
    };
    this.listen(root);
    this.open(0, 0);
    root.hidden = false;
  }

  listen(root) {
    this.agentList.addEventListener("change", () => this.open(this.agentList.selectedIndex, this.gameList.selectedIndex));
    this.gameList.addEventListener("change", () => this.open(this.agentList.selectedIndex, this.gameList.selectedIndex));
    this.slider.addEventListener("input", () => this.go(this.slider.valueAsNumber));
    this.find("[type=checkbox]").addEventListener("change", () => this.show());
    for (const button of root.querySelectorAll("[data-command]")) {
      button.addEventListener("click", this.commands[button.dataset.command]);
    }
    this.find(".costs").addEventListener("click", (event) => {
      const { left, width } = event.currentTarget.getBoundingClientRect();
      this.go(Math.round(((event.clientX - left) / width) * this.lastMove));
    });
    // A link to the viewer leaves the focus on its section.
    root.closest("section").addEventListener("keydown", (event) => this.pressKey(event));
    for (const board of Object.values(this.boards)) this.followSwipes(board.svg);
    for (const kind of ["pointerover", "click"]) {
      this.boards.odds.svg.addEventListener(kind, ({ target: { dataset } }) => {
        if (dataset.odds) this.boards.odds.note.textContent = `${dataset.cell}: ${percent(Number(dataset.odds))}`;
      });
    }
    for (const link of root.closest("article").querySelectorAll("[data-watch]")) {
      link.addEventListener("click", () => {
        const agent = Number(link.dataset.watch);
        this.open(agent, this.data.agents[agent].games.findIndex((game) => game.number === Number(link.dataset.game)));
        this.commands.costliest();
      });
    }
  }

  pressKey(event) {
    const keys = { ArrowLeft: "back", ArrowRight: "next", Home: "first", End: "last", " ": "play" };
    const taken = event.target.matches(event.key === " " ? "select, button, [type=checkbox]" : "select");
    if (!(event.key in keys) || taken || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.commands[keys[event.key]]();
  }

  followSwipes(svg) {
    let start = 0;
    svg.addEventListener("pointerdown", (event) => (start = event.clientX));
    svg.addEventListener("pointerup", (event) => {
      if (Math.abs(event.clientX - start) > SWIPE_PIXELS) this.commands[event.clientX < start ? "next" : "back"]();
    });
  }

  open(agent, game) {
    const { games } = this.data.agents[agent];
    this.agentList.selectedIndex = agent;
    this.gameList.replaceChildren(...games.map((each) => new Option(each.title)));
    this.gameList.selectedIndex = Math.min(game, games.length - 1);
    this.game = games[this.gameList.selectedIndex];
    this.slider.max = this.lastMove = this.game.frames.length - 1;
    const costs = this.find(".costs");
    costs.replaceChildren();
    costs.setAttribute("viewBox", `0 0 ${this.lastMove || 1} 1`);
    for (const [move, { chance, best_chance: bestChance, phase }] of Object.entries(this.game.shots)) {
      const height = bestChance - chance;
      if (height > 0) draw(costs, "rect", { x: move - 1.4, y: 1 - height, width: 0.8, height, class: phase });
    }
    this.go(this.game.placings); // rather than open on empty boards
  }

  go(move) {
    this.pause();
    this.move = Math.max(0, Math.min(move, this.lastMove));
    this.show();
  }

  play() {
    if (this.move === this.lastMove) this.go(0);
    this.timer = setInterval(() => {
      this.move = Math.min(this.move + 1, this.lastMove);
      if (this.move === this.lastMove) this.pause();
      this.show();
    }, PLAY_MILLISECONDS);
    this.showPlaying();
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.showPlaying();
  }

  showPlaying() {
    this.find("[data-command=play]").textContent = this.timer ? "Pause" : "Play";
  }

  show() {
    const [caption, odds, exact, ...boards] = this.game.frames[this.move];
    const { pool } = this.data;
    const [enemy, own] = boards.map((board) => {
      const [marks, ships, note, outlines] = board.map((index) => pool[index]);
      return { marks, ships, note, outlines };
    });
    const atEnd = this.move === this.lastMove;
    const shot = this.game.shots[this.move + 1];
    const ships = atEnd || this.find("[type=checkbox]").checked ? enemy.ships : [];
    const marks = this.boards.game.withWrecks(enemy.marks, ships);

    this.boards.game.show({ ...enemy, marks, ships });
    this.boards.own?.show(own);
    this.find(".odds figcaption").textContent = `${exact ? "Exact" : "Estimated"} chance of a ship, %`;
    this.boards.odds.show({ marks, note: "Point at a cell, or tap it, for its odds.", odds: unpackOdds(pool[odds]) });
    if (shot && shot.best_chance > shot.chance) this.boards.odds.outline(shot.best_cell, "likeliest");
    if (shot && shot.cell !== null) this.boards.odds.outline(shot.cell, "played");

    this.slider.value = this.move;
    this.find("output").textContent = `Move ${this.move} of ${this.lastMove}`;
    this.find(".happened").textContent = pool[caption];
    this.find(".coming").textContent = atEnd ? this.game.ending : shot ? this.judge(shot) : "";
    // A language model's words for the move just played. All but the last were refused.
    const replies = this.game.replies[this.move] ?? [];
    const quote = (text) => Object.assign(document.createElement("blockquote"), { textContent: text || "(an empty reply)" });
    this.find(".replies").replaceChildren(...replies.map(quote));
    const spent = { first: !this.move, back: !this.move, next: atEnd, last: atEnd, costliest: !this.game.costliest };
    for (const [command, idle] of Object.entries(spent)) {
      this.find(`[data-command=${command}]`).setAttribute("aria-disabled", idle);
    }
  }

  judge({ cell, chance, best_cell: bestCell, best_chance: bestChance, phase, impossible }) {
    const cells = this.boards.game.names;
    const next = `Next, while ${phase}:`;
    if (cell !== null && chance === bestChance) return `${next} ${cells[cell]} at ${percent(chance)}, which gives up nothing.`;
    const odds = impossible ? ", where no ship can lie" : ` at ${percent(chance)}`;
    const played = cell === null ? "an illegal action" : cells[cell] + odds;
    const cost = (100 * (bestChance - chance)).toFixed(1);
    return `${next} ${played}. ${cells[bestCell]} has ${percent(bestChance)}, so it gives up ${cost === "0.0" ? "under 0.1" : cost} points.`;
  }
}

for (const root of document.querySelectorAll(".viewer")) new Viewer(root);
