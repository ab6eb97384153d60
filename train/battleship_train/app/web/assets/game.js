"use strict";
// A game against the server, from placing the ships to its end.

const ODDS_TITLES = { exact: "Exact odds, %", estimated: "Estimated odds, %" };
const STALE_ODDS_MILLISECONDS = 200;
const WAY_WORDS = { h: "across", v: "down" };
const HULL = { x: 0.05, y: 0.2, width: 0.9, height: 0.6, rx: 0.3 };

class GameView extends View {
  mode = "fire"; // or "sonar" or "move", as the server names them
  showsOdds = false;
  odds = null;
  hint = null;

  constructor(id) {
    super("game");
    this.path = `games/${id}`;
    this.load(async () => this.open(await ask(this.path)));
  }

  get boardInUse() {
    return this.review ? null : this.own?.editable ? this.own : this.enemy;
  }

  open(game) {
    const { rules, grid, opponent } = game;
    this.enemy = new (grid.points ? OceanBoard : InputBoard)(this.find("#enemy"), grid);
    this.enemy.onPick = (cell) => this.pick(cell);
    if (game.boards.own) this.openFleet(grid);
    this.root.classList.toggle("alone", !this.own);
    this.entitle(game.title);
    this.find("#about").textContent = GAMES[rules.game].about;
    if (opponent) {
      const rival = add(this.find("#about").parentNode, "p", { className: "rival" });
      add(rival, "b", { textContent: opponent.title });
      rival.append(`: ${opponent.about}`);
    }
    this.find("#sonar").hidden = !rules.sonar;
    this.find("#move").hidden = !rules.reposition;
    this.find(".modes").hidden = !rules.sonar && !rules.reposition;
    Object.assign(this.find("#download"), {
      href: `/api/${this.path}/replay`,
      download: `battleship-${rules.game}-${this.path.slice(-6)}.json`,
    });
    this.onClick({
      ...Object.fromEntries(
        ["fire", "sonar", "move"].map((mode) => [mode, () => this.inTurn(() => this.choose(mode))]),
      ),
      begin: () => this.begin(),
      shuffle: () => this.inTurn(() => this.send("shuffle").then(() => this.own.release())),
      rotate: () => this.own.turn(),
      confirm: () => this.reposition(),
      odds: () => this.toggleOdds(),
      hint: () => this.inTurn(() => this.askForHint()),
      "give-up": () => this.giveUp(),
      "to-review": () => this.find("#review").scrollIntoView(),
      again: () => startGame(this, "game", { rules, opponent: opponent?.name }),
    });
    this.find("#adviser").addEventListener("change", () => this.hint && this.inTurn(() => this.askForHint()));
    this.explainMarks(game);
    this.receive(game);
    this.boardInUse?.focus();
    this.advisers = this.listAdvisers().catch(() => {}); // a hint asks again, and says why if that fails too
  }

  openFleet(grid) {
    const own = (this.own = new FleetBoard(this.find("#own"), grid));
    const isPlacing = () => this.game.phase === "placing";
    own.onHold = () => {
      notice.hide();
      this.prompt();
    };
    own.onPick = () =>
      this.game.phase === "playing" && this.refuse(new Error("That is your own fleet. Fire in the enemy's waters"));
    own.onDamaged = () => this.refuse(new Error("That ship has been hit, and only an undamaged one may move"));
    own.onTurn = () => isPlacing() && this.place("rotate", false);
    own.onDrop = (isFinal) => (isPlacing() ? this.place("place", isFinal) : isFinal && this.reposition());
  }

  explainMarks({ legend, grid, rules }) {
    if (grid.points) {
      this.addToLegend("range", "the ship lies on every circle", { x: 0.1, y: 0.1, width: 0.8, height: 0.8, rx: 0.4 });
    }
    drawLegend(this.find(".legend"), grid.points ? SHIP : legend, { explained: true });
    if (rules.reposition) this.addToLegend("moved", "a ship that has moved", HULL);
    this.addToLegend("played", this.own ? "each side's last move" : "your last move");
    this.addToLegend("likeliest", "a hint, or in the review the likeliest cell");
    if (rules.reposition) {
      add(this.find(".legend"), "li", { textContent: "Once the enemy has moved a ship, the odds are estimates." });
    }
  }

  async listAdvisers() {
    const able = (await ask("agents", { rules: this.game.rules })).agents.filter((agent) => !agent.refusal);
    this.find("#adviser").replaceChildren(...agentOptions(able));
    this.find("#adviser").value = usualAgent(able);
  }

  send(command, details = {}) {
    return this.change({ command, ...details });
  }

  receive(game) {
    if (game.phase !== this.game?.phase && View.current === this) scrollTo(0, 0); // to the headline
    this.game = game;
    this.hint = null;
    this.mode = "fire";
    this.root.dataset.phase = game.phase;
    this.find("#log").replaceChildren();
    for (const line of game.lines.toReversed()) {
      add(this.find("#log"), "li", { textContent: line.text, className: line.own ? "" : "theirs" });
    }
    if (game.phase === "over" && !this.review) {
      this.review = new Review(this);
      for (const board of [this.enemy, this.own]) if (board) board.takesKeys = false; // the arrows now step
    }
    this.render();
    this.prompt();
    this.fetchOdds();
  }

  render() {
    const { game, enemy, own, hint, mode } = this;
    const { boards, lines = game.lines } = this.review?.frame ?? game;
    const isHandling = game.phase === "placing" || mode === "move";
    this.root.classList.toggle("handling", isHandling);
    for (const each of ["fire", "sonar", "move"]) {
      Object.assign(this.find(`#${each}`), { ariaPressed: each === mode, ariaDisabled: !game.open.includes(each) });
    }
    enemy.reach = Number(mode === "sonar");
    enemy.aim(enemy.cursor);
    enemy.show({ ...boards.enemy, odds: this.odds?.odds });
    this.find("#enemy b").textContent = ODDS_TITLES[this.odds?.kind] ?? "Enemy waters";
    if (own) {
      own.editable = isHandling;
      own.show(boards.own);
    }
    if (hint?.kind === "move") own.hull(this.hintedArea(), "likeliest");
    else if (hint) enemy.outline(hint.cell, "likeliest", Number(hint.kind === "sonar"));
    this.review?.decorate();
    this.find("#headline").textContent = this.headline();
    this.showNews(lines);
  }

  // The person's last move and whatever came after it.
  showNews(lines) {
    const latest = lines.slice(
      Math.max(
        lines.findLastIndex((line) => line.own),
        0,
      ),
    );
    const news = this.find("#news");
    if (news.textContent === latest.map((line) => line.text).join("")) return; // or a screen reader would say it again
    news.replaceChildren();
    for (const { text, own, hit } of latest) {
      add(news, "p", { textContent: text, className: `${own ? "" : "theirs"} ${hit ? "struck" : ""}` });
    }
  }

  headline() {
    const { phase, headline, won } = this.game;
    if (phase === "placing") return "Place your ships";
    return phase === "over" && won && this.own
      ? headline.replace("Won", "You won")
      : headline.replace("Lost", "You lost");
  }

  prompt() {
    const { phase, grid, rules, shots_left: shots } = this.game;
    const held = this.own?.held;
    const prompts = {
      placing: held
        ? "Tap the water to put it there, or the ship to rotate it."
        : "Drag a ship, or tap it and then its new place.",
      move: held
        ? "Drag it or tap its new place, then press Move it."
        : "Choose an undamaged ship. You can move one once a game, and keep your turn.",
      sonar: "Choose the centre of the 3×3 block to read.",
      fire: grid.points
        ? "Guess a point."
        : rules.salvo === 1
          ? "Choose a cell to fire at."
          : `Pick ${counted(shots, "cell")}. Tap a pick to take it back.`,
      over: this.review?.verdict ?? "Step through the game, or read the review.",
    };
    const actionKeys = [
      (rules.sonar || rules.reposition) && "F fire",
      rules.sonar && "P ping",
      rules.reposition && "M move a ship, R rotate it, Escape put it back",
      "O odds, H hint",
    ];
    const keys = {
      placing:
        "Enter picks up a ship and puts it down, the arrows move it, R rotates, Escape puts it back, S shuffles.",
      playing: `the arrows and Enter. ${actionKeys.filter(Boolean).join(", ")}.`,
      over: "the left and right arrows step, O odds.",
    };
    this.say(prompts[phase === "playing" ? this.mode : phase]);
    this.find("#keys").textContent = `Keys: ${keys[phase]}`;
  }

  // Resolves to whether the ship was allowed there.
  async place(command, thenRelease) {
    const { own } = this;
    const [place, held] = [own.heldPlace, own.held];
    let isPlaced = false;
    await this.inTurn(async () => {
      try {
        await this.send(command, place);
        isPlaced = true;
        if (thenRelease && own.held === held) own.release();
      } finally {
        // Where it really lies, unless the person has moved it on since.
        const isUnmoved = own.held === held && own.heldPlace.cell === place.cell && own.heldPlace.way === place.way;
        if (isUnmoved && !own.drag) own.hold(place.ship);
      }
    });
    return isPlaced;
  }

  // A ship that is still held is put down first.
  async begin() {
    await this.queue;
    if (this.own.isAdrift && !(await this.place("place", true))) return;
    this.inTurn(async () => {
      if (this.game.phase === "placing") await this.send("begin");
      this.enemy.focus();
    });
  }

  choose(mode) {
    const { open, boards } = this.game;
    if (!open.includes(mode)) {
      if (boards.enemy.marks.includes("+")) throw new Error("That must come before the first pick of a volley");
      if (mode === "sonar") throw new Error("You have no pings left, or every cell is known");
      throw new Error(
        boards.own.moved === null ? "No undamaged ship has anywhere to go" : "You have used your one reposition",
      );
    }
    this.mode = mode;
    this.render();
    this.prompt();
    this.boardInUse.focus();
  }

  pick(cell) {
    this.inTurn(() => {
      if (this.game.phase !== "playing") return;
      if (this.mode === "move") throw new Error("You are moving a ship. Choose Fire to shoot instead");
      if (this.game.boards.enemy.marks[cell] === "+") return this.send("unpick", { cell });
      return this.send("play", { order: (this.mode === "sonar" ? "ping " : "") + this.enemy.names[cell] });
    });
  }

  reposition() {
    this.inTurn(async () => {
      const { own } = this;
      if (this.mode !== "move") return;
      if (!own.held) throw new Error("Choose a ship first");
      const { ship, cell, way } = own.heldPlace;
      await this.send("play", {
        order: `move ${own.names[own.cellAt(...own.board.ships[ship])]} ${own.names[cell]} ${way}`,
      });
      this.enemy.focus();
    });
  }

  // It takes two presses, some time apart.
  giveUp() {
    const button = this.find("#give-up");
    if (button.classList.contains("armed")) {
      return this.inTurn(() => this.game.phase === "playing" && this.send("give-up"));
    }
    button.textContent = "Really give up?";
    setTimeout(() => button.classList.add("armed"), DOUBLE_CLICK_MILLISECONDS);
    setTimeout(() => Object.assign(button, { textContent: "Give up", className: "" }), 10 * DOUBLE_CLICK_MILLISECONDS);
  }

  toggleOdds(showsOdds = !this.showsOdds) {
    this.find("#odds").ariaPressed = this.showsOdds = showsOdds;
    this.fetchOdds();
  }

  // Outside the queue, so that a slow count holds up no move. Only the latest answer is drawn.
  async fetchOdds() {
    if (!this.showsOdds && !this.odds && !this.oddsAsked) return;
    const move = this.review?.frame?.move;
    const asked = (this.oddsAsked =
      this.showsOdds && ask(`${this.path}/odds${move === undefined ? "" : `?move=${move}`}`));
    const show = (odds) => {
      if (asked !== this.oddsAsked) return;
      this.odds = odds || null;
      this.render();
    };
    const timer = setTimeout(show, STALE_ODDS_MILLISECONDS); // the last position's odds must not pass for these
    const odds = await Promise.resolve(asked).catch((error) => this.refuse(error, () => this.fetchOdds()));
    clearTimeout(timer);
    show(odds);
  }

  async askForHint() {
    const list = this.find("#adviser");
    await this.advisers;
    if (!list.length) await this.listAdvisers();
    const { kind, cell, ship, way } = (this.hint = await ask(
      `${this.path}/hint?${new URLSearchParams({ agent: list.value })}`,
    ));
    const name = this.enemy.names[cell];
    const deeds = {
      fire: `${this.game.grid.points ? "guess" : "fire at"} ${name}`,
      sonar: `ping ${name}`,
      move: `move your ship of length ${this.game.rules.ships?.[ship]} to ${name}, lying ${WAY_WORDS[way]}`,
    };
    this.render();
    this.say(`${list.selectedOptions[0].dataset.title} would ${deeds[kind] ?? "play an illegal action"}.`);
  }

  hintedArea() {
    const [{ cell, ship, way }, { ships }] = [this.hint, this.game.rules];
    const [row, column] = this.own.area(cell);
    return way === "v" ? [row, column, ships[ship], 1] : [row, column, 1, ships[ship]];
  }

  pressKey(event) {
    this.review?.pressKey(event);
    if (event.key === "Escape" && this.own?.held) this.own.release();
    else if (event.key === "Escape" && this.mode !== "fire") this.inTurn(() => this.choose("fire"));
    else super.pressKey(event);
  }
}
