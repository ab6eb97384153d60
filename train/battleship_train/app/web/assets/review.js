"use strict";
// A finished game: stepping through it, and how it compares.

const STEP_KEYS = { ArrowLeft: "back", ArrowRight: "next", Home: "first", End: "last" };

class Review {
  frame = null; // until the frames have come
  shot = null; // the costly shot being looked at

  constructor(view) {
    this.view = view;
    this.slider = view.find("#step");
    this.section = view.find("#review");
    this.load();
  }

  async load() {
    const { view, section } = this;
    section.replaceChildren();
    add(section, "h3", { textContent: "Review" });
    const status = add(section, "p", { textContent: "The agents are playing this fleet…" });
    try {
      if (!this.frames) this.open((await ask(`${view.path}/frames`)).frames);
      this.show(await ask(`${view.path}/review`));
    } catch (error) {
      status.textContent = "The review did not arrive.";
      add(section, "button", { textContent: "Try again", onclick: () => view.inTurn(() => this.load()) });
      view.refuse(error, () => this.load());
    }
  }

  open(frames) {
    const { view, slider } = this;
    this.frames = frames;
    slider.value = slider.max = frames.length - 1;
    this.commands = {
      first: () => this.go(0),
      back: () => this.go(slider.valueAsNumber - 1),
      next: () => this.go(slider.valueAsNumber + 1),
      last: () => this.go(Infinity),
    };
    view.onClick(this.commands);
    slider.addEventListener("input", () => this.go(slider.valueAsNumber));
  }

  pressKey(event) {
    if (!(event.key in STEP_KEYS) || !this.commands) return;
    this.commands[STEP_KEYS[event.key]]();
    event.preventDefault();
  }

  go(step, shot = null) {
    const { view, frames } = this;
    this.slider.value = step = clamp(step, frames.length - 1);
    [this.frame, this.shot] = [frames[step], shot];
    view.render();
    view.say(shot ? this.judge(shot) : `Move ${step} of ${frames.length - 1}.`);
    view.fetchOdds();
  }

  // The board as it stood before the shot, with its odds.
  goBefore(shot) {
    this.go(
      this.frames.findLastIndex((frame) => frame.move < shot.move),
      shot,
    );
    this.view.toggleOdds(true);
    scrollTo(0, 0);
  }

  decorate() {
    if (!this.shot) return;
    for (const outline of this.view.enemy.overlay.querySelectorAll(".played")) outline.remove();
    this.view.enemy.outline(this.shot.cell, "played");
    this.view.enemy.outline(this.shot.best_cell, "likeliest");
  }

  judge({ cell, chance, best_cell: best, best_chance: bestChance }) {
    const { names } = this.view.enemy;
    return `You chose ${names[cell]} at ${percent(chance)}, when ${names[best]} had ${percent(bestChance)}.`;
  }

  show({ rows, costliest, judged }) {
    const { rules, grid, boards } = this.view.game;
    const { section } = this;
    const you = rows.find((row) => !row.name);
    const better = rows.filter((row) => row.name && row.finished && row.shots + row.pings < you.shots + you.pings);
    if (you.finished) {
      this.verdict = `${better.length || "None"} of ${counted(rows.length - 1, "agent")} did better. Read the review, or step through the game.`;
    }
    if (!this.frame) this.view.prompt();
    section.replaceChildren();
    add(section, "h3", { textContent: grid.points ? "To find the same ship" : "To sink the same fleet" });
    const columns = { shots: grid.points ? "Guesses" : "Shots" };
    if (rules.sonar) columns.pings = "Pings";
    // With a shot for each ship, an agent that meets no fire has larger volleys, so turns cannot be compared.
    if (rules.salvo !== "ships" && rows.some((row) => row.turns !== row.shots)) columns.turns = "Turns";
    const table = add(section, "table");
    const head = table.createTHead().insertRow();
    for (const textContent of ["Player", ...Object.values(columns)]) add(head, "th", { textContent });
    const body = table.createTBody();
    for (const row of rows) {
      const line = Object.assign(body.insertRow(), { className: row.name ? "" : "you" });
      const name = add(line, "th", { textContent: row.title, title: row.about ?? "" });
      const progress = grid.points
        ? "not found"
        : `${row.hits} of ${rules.ships.reduce((sum, each) => sum + each)} hits`;
      if (!row.finished) add(name, "small", { textContent: ` (${progress})` });
      for (const key of Object.keys(columns)) add(line, "td", { textContent: row[key] });
    }
    const unopposed = this.view.own ? ", with nobody firing back" : "";
    const moved =
      boards.enemy.moved !== null
        ? " The agents met the ships where they ended, and the odds after the enemy moved one are estimates."
        : "";
    add(section, "small", { textContent: `One game each${unopposed}, so luck counts.${moved}` });

    add(section, "h3", { textContent: "Your moves that gave up most" });
    if (!costliest.length) {
      add(section, "p", {
        textContent: judged ? "None: each was at or near the best odds." : "There is no shot to judge.",
      });
    }
    for (const shot of costliest) {
      add(section, "button", {
        className: "costly",
        textContent: this.judge(shot),
        onclick: () => this.goBefore(shot),
      });
    }
  }
}
