"use strict";
// Advice for a game on paper. The server keeps its answers, one for each shot, volley, ping or reposition.
// A volley or a ping is put together in the text field, and is sent as if it had been typed.

const SHORT_ANSWER = "J10 sunk 2".length;
const cellsIn = (answer) => answer.toUpperCase().match(/\b[A-Z]\d+\b/g) ?? [];
const isPing = (answer) => /^ping\b/i.test(answer);

class PaperView extends View {
  undoable = []; // the changes made on this screen, each { name, cell, before, after }
  redoable = [];
  hasChosen = false; // a cell since their last entry, so that a late reply must leave the cursor there

  constructor(id) {
    super("paper");
    this.path = `papers/${id}`;
    this.field = this.find("#typed");
    this.load(async () => this.open(await ask(this.path)));
  }

  get hasVolleys() {
    return this.game.rules.salvo !== 1;
  }

  get draft() {
    return this.field.value;
  }

  // The browser's history keeps it through a reload.
  set draft(text) {
    if (text !== this.field.value) this.field.value = text;
    if (View.current === this) history.replaceState({ draft: text }, "");
    this.render();
  }

  open(game) {
    const board = (this.board = this.boardInUse = new InputBoard(this.find("#enemy"), game.grid));
    board.onCursor = () => {
      this.hasChosen = true;
      this.render();
    };
    board.onPick = (cell) => this.pick(cell);
    this.root.dataset.phase = "advising";
    this.entitle(`On paper, ${game.board}`);
    drawLegend(this.find(".legend"), game.legend.replace(SHIP, ""), { explained: true });
    this.addToLegend("likeliest", "the best shot");
    this.addToLegend("played", "the cell that you are answering for");
    this.find("#ping").hidden = !game.rules.sonar;
    this.find("#moved").hidden = !game.rules.reposition;
    this.find("#keys").textContent =
      `Keys: the arrows choose a cell. M miss, H hit, a digit for the length of a ship sunk, ${game.rules.sonar ? "P ping, " : ""}A add, U undo, R redo.`;

    this.find("#answers").addEventListener("click", (event) => {
      const { answer } = event.target.dataset;
      if (answer && !isRepeat(event, answer)) this.answer(answer);
    });
    this.find("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    this.field.addEventListener("input", () => (this.draft = this.field.value));
    this.field.addEventListener("paste", (event) => this.paste(event));
    this.onClick({
      ping: () => this.beginPing(),
      moved: (event) => isRepeat(event, "moved") || this.post("enemy moved"),
      undo: (event) => isRepeat(event, "undo") || (this.draft ? this.shortenDraft() : this.inTurn(() => this.undo())),
      redo: (event) => isRepeat(event, "redo") || this.inTurn(() => this.redo()),
    });
    this.field.value = history.state?.draft ?? "";
    this.receive(game);
    this.moveTo(this.nextCell);
    board.focus();
    if (this.refusal) this.refuse(new Error(this.refusal));
  }

  // Entering answers

  inTurn(task, retry) {
    this.hasChosen = false;
    return super.inTurn(task, retry);
  }

  answer(outcome) {
    const name = this.board.names[this.board.cursor];
    const shot = `${name} ${outcome}`;
    if (this.hasVolleys) {
      const others = this.draft.split(/\s*,\s*/).filter((each) => each && cellsIn(each)[0] !== name);
      if (isPing(this.draft)) return this.refuse(new Error("Add the ping first, or undo it"));
      this.draft = [...others, shot].join(", ");
      return this.moveTo(this.nextCell);
    }
    // A second answer for a cell takes the place of the first.
    this.post(shot, ({ answers }) => answers.findLastIndex((each) => each.startsWith(`${name} `)));
  }

  beginPing() {
    if (this.draft && !isPing(this.draft)) return this.refuse(new Error(`Add “${this.draft}” first, or undo it`));
    this.draft = `ping ${this.board.names[this.board.cursor]} no contact`;
  }

  // While a ping is being put together, a cell is a contact or not.
  pick(cell) {
    this.board.moveCursor(cell);
    const [[centre, ...contacts], name] = [cellsIn(this.draft), this.board.names[cell]];
    if (!isPing(this.draft) || !this.board.names.includes(centre)) return;
    const block = this.board.area(this.board.names.indexOf(centre), 1);
    if (!covers(block, this.board.area(cell))) {
      return this.refuse(new Error(`A ping at ${centre} does not reach ${name}`));
    }
    const found = contacts.includes(name) ? contacts.filter((each) => each !== name) : [...contacts, name];
    this.draft = `ping ${centre} ${found.length ? `contact ${found.join(" ")}` : "no contact"}`;
  }

  // A new try at the refused answer takes its place.
  submit() {
    const text = this.draft.trim();
    if (!text) return;
    this.draft = "";
    this.post(text, ({ answers, counted }) => {
      const isNewTry = counted < answers.length && cellsIn(text)[0] === cellsIn(answers[counted])[0];
      return isNewTry ? counted : -1;
    });
  }

  // What cannot be read or sent goes into the field, and waits there however many requests fail.
  // `replaces` finds the answer that this one takes the place of, in the game as it is when its turn comes.
  post(text, replaces = () => -1) {
    const keep = (error) => {
      this.draft = [this.draft, text].filter(Boolean).join(", ");
      throw error;
    };
    this.inTurn(
      () => this.enter(text, replaces(this.game)).catch(keep),
      () => this.submit(),
    );
  }

  // The field would run several lines together, and so make one volley of many.
  paste(event) {
    const text = event.clipboardData.getData("text").trim();
    if (!text.includes("\n")) return;
    event.preventDefault();
    const send = () => this.inTurn(() => this.enter(text), send);
    send();
  }

  // At the end, or in place of the answer at `index`. With no text, that answer is removed.
  async enter(text, index = -1) {
    const before = this.game.answers;
    const old = before[index];
    if (text === old) return;
    await this.send(before.toSpliced(index < 0 ? before.length : index, 1, ...(text ? [text] : [])));
    const after = this.game.answers;
    if (index >= 0) {
      this.undoable.push({ name: `${text ? "change to" : "removal of"} ${old}`, cell: cellsIn(old)[0], before, after });
    } else {
      for (let count = before.length + 1; count <= after.length; count++) {
        this.undoable.push(additionOf(after.slice(0, count)));
      }
    }
    this.redoable = [];
    this.render();
  }

  // Answers above it may have gone since its row was drawn, and it may have gone itself.
  edit(old, index, text) {
    const task = () => (index = this.game.answers.lastIndexOf(old, index)) >= 0 && this.enter(text, index);
    this.inTurn(task, () => this.edit(old, index, text));
  }

  // After a reload, each answer counts as having been added in turn.
  get lastChange() {
    return this.undoable.at(-1) ?? (this.game.answers.length ? additionOf(this.game.answers) : null);
  }

  // What Undo takes from the field: the last shot of a volley, or else all of it.
  get lastDrafted() {
    return this.hasVolleys ? this.draft.match(/,?[^,]*$/)[0] : this.draft;
  }

  shortenDraft() {
    const [cell] = cellsIn(this.lastDrafted);
    this.draft = this.draft.slice(0, -this.lastDrafted.length);
    notice.hide();
    this.moveTo(cell);
  }

  async undo() {
    const change = this.lastChange;
    if (!change) return;
    await this.send(change.before, change.cell);
    this.undoable.pop();
    this.redoable.push(change);
    this.render();
  }

  async redo() {
    if (!this.redoable.length) return;
    await this.send(this.redoable.at(-1).after);
    this.undoable.push(this.redoable.pop());
    this.render();
  }

  // Then goes to `cell` or the next one, unless the person has chosen another meanwhile.
  async send(answers, cell) {
    try {
      await this.change({ answers });
    } catch (error) {
      // They would undo the other tab's work too.
      if (error.status === CONFLICT) [this.undoable, this.redoable] = [[], []];
      this.render();
      throw error;
    }
    if (!this.hasChosen) this.moveTo(cell ?? this.nextCell);
    if (this.refusal) this.refuse(new Error(this.refusal));
  }

  // Showing the game

  get refusal() {
    const { answers, counted, refusal } = this.game;
    return refusal && `Answer ${counted + 1} (${answers[counted]}) ${refusal}`;
  }

  get nextCell() {
    const { answers, counted, advice } = this.game;
    const picked = cellsIn(this.draft);
    return counted < answers.length
      ? cellsIn(answers[counted])[0]
      : advice.shots.find(({ cell }) => !picked.includes(cell))?.cell;
  }

  moveTo(name) {
    const cell = this.board.names.indexOf(name);
    if (cell < 0) return;
    if (this.board.svg.contains(document.activeElement)) this.board.focus(cell);
    this.board.moveCursor(cell);
    this.hasChosen = false;
  }

  receive(game) {
    const { advice, sinkable, answers } = (this.game = game);
    const [sinkings, best, entered] = ["#sinkings", "#best", "#entered"].map((id) => this.find(id));
    this.find("#enemy b").textContent = ODDS_TITLES[advice.exact ? "exact" : "estimated"];
    for (const list of [sinkings, best]) list.replaceChildren();
    for (const length of new Set(sinkable)) {
      Object.assign(add(sinkings, "button", { textContent: `Sunk ${length}` }).dataset, {
        answer: `sunk ${length}`,
        key: length,
      });
    }
    for (const { cell, chance } of advice.shots) add(best, "li", { textContent: `${cell}: ${percent(chance)}` });
    this.find("#history").hidden = !answers.length;
    while (entered.children.length > answers.length) entered.lastChild.remove();
    answers.forEach((answer, index) => this.fillRow(entered.children[index] ?? this.addRow(index), answer, index));
    this.render();
  }

  addRow(index) {
    const row = add(this.find("#entered"), "li");
    add(row, "span", { textContent: index + 1, ariaHidden: true });
    const field = add(row, "input", { ariaLabel: `Answer ${index + 1}`, autocomplete: "off" });
    field.onchange = () => this.edit(field.defaultValue, index, field.value.trim());
    add(row, "button", {
      textContent: "×",
      onclick: (event) => isRepeat(event, `row ${index}`) || this.edit(field.defaultValue, index, ""),
    });
    return row;
  }

  // Rows are kept, so that a late reply takes away neither the focus nor what is being typed.
  fillRow(row, answer, index) {
    const [, field, button] = row.children;
    if (field.defaultValue !== answer || field !== document.activeElement) field.value = field.defaultValue = answer;
    field.ariaInvalid = index === this.game.counted;
    row.classList.toggle("wide", answer.length > SHORT_ANSWER);
    row.classList.toggle("uncounted", index > this.game.counted);
    button.ariaLabel = `Remove ${answer}`;
  }

  render() {
    const { board, draft, game } = this;
    const { advice } = game;
    const drafted = cellsIn(draft)
      .map((name) => board.names.indexOf(name))
      .filter((cell) => cell >= 0);
    const marks = [...game.enemy.marks];
    if (isPing(draft)) for (const cell of drafted.slice(1)) marks[cell] = "!";
    else if (this.hasVolleys) for (const cell of drafted) marks[cell] = "+";
    board.show({ ...game.enemy, marks, odds: advice.odds.flat() });
    if (isPing(draft) && drafted.length) board.outline(drafted[0], "played", 1);
    else board.outline(board.cursor, "played");
    if (advice.best) board.outline(board.names.indexOf(advice.best), "likeliest");

    [this.find("#headline").textContent, this.find("#message").textContent] = this.status();
    this.find("#question").textContent = `${board.names[board.cursor]} was a`;
    this.find("#add").classList.toggle("primary", Boolean(draft));
    const undone = draft ? `“${this.lastDrafted.replace(/^, */, "")}”` : this.lastChange?.name;
    for (const [verb, name] of Object.entries({ Undo: undone, Redo: this.redoable.at(-1)?.name })) {
      const button = this.find(`#${verb.toLowerCase()}`);
      button.firstChild.textContent = name ? `${verb} ${name}` : verb;
      button.ariaDisabled = !name;
    }
  }

  // The headline, and the line under it.
  status() {
    const { advice, rules, counted, refusal } = this.game;
    if (refusal) {
      return [
        `Answer ${counted + 1} is refused`,
        "Change or undo it, or an earlier one. These odds are from before it.",
      ];
    }
    if (!advice.best) return ["Every ship is sunk", ""];
    if (isPing(this.draft)) {
      return ["What did the ping find?", "Choose each cell where it found a ship, then press Add."];
    }
    if (!this.hasVolleys) {
      return [
        `Fire at ${advice.best}: ${percent(advice.shots[0].chance)}`,
        "Enter the answer that you get. If you fire elsewhere, choose that cell first.",
      ];
    }
    const volley = advice.shots
      .slice(0, rules.salvo === "ships" ? rules.ships.length : rules.salvo)
      .map(({ cell }) => cell);
    return [
      `Fire at ${volley.join(" ")}`,
      "The best comes first. Answer for each shot of your volley, then press Add.",
    ];
  }
}

// The change that added the last of these answers.
function additionOf(answers) {
  return { name: answers.at(-1), cell: cellsIn(answers.at(-1))[0], before: answers.slice(0, -1), after: answers };
}

// The first release kept a paper game in its address. This one is stored, and then opened like any other.
function importPaper(address) {
  const view = new View("paper");
  view.load(async () => {
    const { id } = await ask("papers", { rules: JSON.parse(address.get("paper")), answers: address.getAll("answer") });
    if (View.current === view) location.replace(`#advice=${id}`);
  });
}
