"use strict";
// Choosing a game. The address says which screen is shown, so a reload comes back to it.

const PAPER = { game: "paper", title: "On paper", about: "Advice for a game elsewhere. Enter your shots, and see the odds and the best next one." };
const USUAL_AGENTS = ["salvo-hard", "lattice"];
// The rules that each game's form offers, beside its board.
const OPTIONS = { classic: ["shoot_again"], duel: ["sonar", "reposition", "shoot_again"], hunt: ["sonar"] };
const BOARD_FIELDS = ["height", "width", "ships", "reveal", "touching", "low", "high"];

function agentOption({ name, title, refusal }) {
  const option = new Option(title === name ? name : `${title} (${name})`, name);
  if (refusal) option.text += ": not for these rules";
  option.dataset.title = title;
  return Object.assign(option, { disabled: Boolean(refusal), title: refusal ?? "" });
}

// An agent named on the command line comes before ours.
function usualAgent(able, wanted) {
  const names = able.map((agent) => agent.name);
  return [wanted, able.find((agent) => agent.named)?.name, ...USUAL_AGENTS, ...names].find((name) => names.includes(name));
}

function startGame(view, rules, opponent) {
  view.inTurn(async () => {
    if (view.hasLeft) return; // a double click starts one game
    location.hash = `game=${(await ask("games", { rules, opponent })).id}`;
    view.hasLeft = true;
  });
}

class MenuView extends View {
  constructor() {
    super("menu");
    this.form = this.find("form");
    this.form.addEventListener("submit", (event) => this.submit(event));
    this.inTurn(async () => this.open(await ask("menu")));
  }

  async open({ games, game: first, saved }) {
    this.games = [...games, { ...games.find((each) => each.game === "hunt"), ...PAPER }];
    for (const { game, title, about } of this.games) {
      const card = add(this.find("#games"), "label");
      add(card, "input", { type: "radio", name: "game", value: game, checked: game === first });
      add(card, "b", { textContent: title });
      add(card, "span", { textContent: about });
    }
    const changes = { games: () => this.listBoards(), board: () => this.fillFields(), custom: () => this.listOpponents(), opponent: () => this.describeOpponent() };
    for (const [id, change] of Object.entries(changes)) this.find(`#${id}`).addEventListener("change", () => this.inTurn(change));
    this.listSaved(saved);
    await this.listBoards();
  }

  get game() {
    return this.games.find((each) => each.game === this.form.elements.game.value);
  }

  get fields() {
    return [...this.find("#custom").querySelectorAll("[name]")];
  }

  get rules() {
    const numbers = (text) => text.replace("−", "-").split(/[\s,;()]+/).filter(Boolean).map((word) => (isNaN(word) ? word : Number(word)));
    const read = (field) => ({ checkbox: field.checked, number: field.valueAsNumber, text: numbers(field.value) })[field.type] ?? field.value;
    const changes = this.fields.filter((field) => !field.disabled).map((field) => [field.name, read(field)]);
    return { ...this.game.boards[this.find("#board").selectedIndex].rules, ...Object.fromEntries(changes) };
  }

  listBoards() {
    const list = this.find("#board");
    const kept = this.boardChosen;
    list.replaceChildren(...this.game.boards.map((board) => new Option(board.title)));
    list.selectedIndex = Math.max(this.game.boards.findIndex((board) => board.title === kept), 0);
    list.onchange = () => (this.boardChosen = list.value);
    return this.fillFields();
  }

  fillFields() {
    const { rules } = this.game.boards[this.find("#board").selectedIndex];
    for (const field of this.fields) {
      const value = rules[field.name];
      field.closest("label").hidden = field.disabled = !(BOARD_FIELDS.includes(field.name) ? field.name in rules : OPTIONS[this.game.game]?.includes(field.name));
      if (field.type === "checkbox") field.checked = Boolean(value);
      else field.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
    }
    return this.listOpponents();
  }

  async listOpponents() {
    const list = this.find("#opponent");
    this.find("#against").hidden = !this.game.has_opponent;
    this.say("");
    this.agents = (await ask("agents", { rules: this.rules })).agents; // which also says what is wrong with the rules
    list.replaceChildren(...this.agents.map(agentOption));
    list.value = usualAgent(this.agents.filter((agent) => !agent.refusal), this.opponentChosen);
    list.onchange = () => (this.opponentChosen = list.value);
    this.describeOpponent();
  }

  describeOpponent() {
    this.find("#opponent-about").textContent = this.agents[this.find("#opponent").selectedIndex]?.about ?? "";
  }

  async submit(event) {
    event.preventDefault();
    await this.queue;
    if (this.game.game !== PAPER.game) return startGame(this, this.rules, this.find("#opponent").value);
    this.inTurn(async () => {
      await ask("advice", { rules: this.rules, answers: [] });
      location.hash = paperAddress(this.rules, []);
    });
  }

  listSaved(saved) {
    this.find("#saved").hidden = !saved.length;
    for (const { id, title, board, headline } of saved) {
      const item = add(this.find("#saved ul"), "li");
      const link = add(item, "a", { href: `#game=${id}` });
      add(link, "b", { textContent: title });
      add(link, "small", { textContent: `${headline} · ${board}` });
      const remove = () => confirm(`Delete this game of ${title}?`) && this.inTurn(() => ask(`games/${id}`, undefined, "DELETE").then(() => item.remove()));
      add(item, "button", { textContent: "Delete", ariaLabel: `Delete ${title}, ${headline}`, onclick: remove });
    }
  }
}

function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has("game")) new GameView(encodeURIComponent(address.get("game")));
  else if (address.has("paper")) new PaperView(address);
  else new MenuView();
  scrollTo(0, 0);
}

addEventListener("hashchange", route);
route();
