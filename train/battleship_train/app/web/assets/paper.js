"use strict";
// Advice for a game on paper. Its rules and answers are kept in the address, so a reload or a bookmark has them all.

function paperAddress(rules, answers) {
  return `#${new URLSearchParams([["paper", JSON.stringify(rules)], ...answers.map((answer) => ["answer", answer])])}`;
}

class PaperView extends View {
  constructor(address) {
    super("paper");
    this.inTurn(async () => {
      this.rules = JSON.parse(address.get("paper"));
      this.open(await ask("advice", { rules: this.rules, answers: [] }));
      await this.enterAll(address.getAll("answer"));
    });
  }

  open(advice) {
    const board = (this.board = new InputBoard(this.find("#enemy"), advice.grid));
    board.onPick = board.onCursor = (cell) => this.choose(cell);
    this.root.dataset.phase = "advising";
    this.entitle(`On paper, ${advice.title}`);
    drawLegend(this.find(".legend"), advice.legend, { explained: true });
    this.addToLegend("likeliest", "the best shot");
    this.addToLegend("played", "the cell that you are answering for");

    // The second click of a double click would answer for the next cell.
    this.find("#answers").addEventListener("click", ({ target, detail }) => {
      const [{ answer }, name] = [target.dataset, board.names[this.cell]];
      if (answer && detail < 2) this.inTurn(() => this.enterAll([...this.answers, `${name} ${answer}`]));
    });
    this.find("form").addEventListener("submit", (event) => {
      const field = this.find("#typed");
      event.preventDefault();
      this.inTurn(() => field.value && this.enterAll([...this.answers, field.value]).then(() => (field.value = "")));
    });
    this.onClick({ undo: () => this.inTurn(() => this.enterAll(this.answers.slice(0, -1))) });
    this.receive(advice, []);
    board.focus();
  }

  // Answers that the server refuses change nothing.
  async enterAll(answers) {
    this.receive(await ask("advice", { rules: this.rules, answers }), answers);
    if (View.current === this) history.replaceState(null, "", paperAddress(this.rules, answers));
  }

  receive(advice, answers) {
    const { best, shots, exact } = advice;
    Object.assign(this, { advice, answers });
    this.find("#headline").textContent = best ? `Fire at ${best}: ${percent(shots[0].chance)}` : "Every ship is sunk";
    this.find("#enemy b").textContent = ODDS_TITLES[exact ? "exact" : "estimated"];
    this.find("#answers").hidden = !best;
    this.say(best ? "Enter the answer that you get. If you fire elsewhere, choose that cell first." : "");
    this.list();
    const cell = Math.max(this.board.names.indexOf(best), 0);
    if (this.board.svg.contains(document.activeElement)) this.board.focus(cell);
    this.board.moveCursor(cell);
  }

  list() {
    const { shots, sinkable } = this.advice;
    const [sinkings, best, entered] = ["#sinkings", "#best", "#entered"].map((id) => this.find(id));
    for (const list of [sinkings, best, entered]) list.replaceChildren();
    for (const length of new Set(sinkable)) {
      Object.assign(add(sinkings, "button", { textContent: `Sunk ${length}` }).dataset, { answer: `sunk ${length}`, key: length });
    }
    for (const { cell, chance } of shots) add(best, "li", { textContent: `${cell}: ${percent(chance)}` });
    this.find("#history").hidden = !this.answers.length;
    const { answers } = this;
    answers.forEach((answer, index) => {
      const onclick = ({ detail }) => detail < 2 && this.inTurn(() => this.enterAll(answers.toSpliced(index, 1)));
      add(add(entered, "li", { textContent: answer }), "button", { textContent: "×", ariaLabel: `Remove ${answer}`, onclick });
    });
  }

  choose(cell) {
    const { board, advice } = this;
    this.cell = cell;
    this.find("#question").textContent = `${board.names[cell]} was a`;
    board.show({ ...advice.board, odds: advice.odds.flat() });
    if (!advice.best) return;
    board.outline(cell, "played");
    board.outline(board.names.indexOf(advice.best), "likeliest");
  }
}
