"use strict";
// Choosing a game. The address says which screen is shown, so a reload comes back to it.

// `options` are the rules that a game's form offers, beside its board.
const GAMES = {
  classic: {
    title: "Classic",
    about: "The game as played at home. Place your ships, then take turns to fire.",
    hasOpponent: true,
    options: ["shoot_again"],
  },
  duel: {
    title: "Duel",
    about: "Classic with sonar: ping a 3×3 block instead of firing. Once a game, move an undamaged ship.",
    hasOpponent: true,
    options: ["sonar", "reposition", "shoot_again"],
  },
  salvo: {
    title: "Salvo",
    about: "Each turn, fire one shot for each of your ships afloat. They land together.",
    hasOpponent: true,
  },
  hunt: { title: "Hunt", about: "Sink a hidden fleet in the fewest shots. Nobody fires back.", options: ["sonar"] },
  rangefinder: { title: "Rangefinder", about: "Find one hidden ship. Each guess tells you how far away it is." },
  paper: {
    title: "On paper",
    about: "Advice for a game elsewhere. Enter your shots, and see the odds and the best next one.",
    options: ["sonar", "reposition", "salvo"],
  },
};
const USUAL_AGENTS = ["salvo-hard", "lattice"];
const VOLLEYS = [1, 2, 3, 4, 5, 6, 7, "ships"];
const GAMES_LISTED = 2; // at first, so that a new game is on the screen too
const BOARD_FIELDS = ["height", "width", "ships", "reveal", "touching", "low", "high"];

// A person's own agent goes by its file's name, unless another has the same.
function agentOptions(agents) {
  return agents.map(({ name, title, refusal }) => {
    const isClear = name.endsWith(title) && agents.filter((agent) => agent.title === title).length === 1;
    const option = new Option(isClear ? title : `${title} (${name})`, name);
    if (refusal) option.text += ": not for these rules";
    option.dataset.title = title;
    return Object.assign(option, { disabled: Boolean(refusal), title: refusal ?? "" });
  });
}

// An agent named on the command line comes before ours.
function usualAgent(able, wanted) {
  const names = able.map((agent) => agent.name);
  return [wanted, able.find((agent) => agent.named)?.name, ...USUAL_AGENTS, ...names].find((name) =>
    names.includes(name),
  );
}

// `kind` is "game" or "advice", as in the address.
function startGame(view, kind, details) {
  view.inTurn(async () => {
    if (view.hasLeft) return; // a double click starts one game
    location.hash = `${kind}=${(await ask(kind === "game" ? "games" : "papers", details)).id}`;
    view.hasLeft = true;
  });
}

class MenuView extends View {
  constructor() {
    super("menu");
    this.form = this.find("form");
    this.form.addEventListener("submit", (event) => this.submit(event));
    this.load(async () => this.open(await ask("menu")));
  }

  async open({ boards, game: first, saved }) {
    this.root.dataset.phase = "choosing";
    this.find("[name=salvo]").append(
      ...VOLLEYS.map((shots) => new Option(shots === "ships" ? "one for each of your ships afloat" : shots, shots)),
    );
    this.boardsByGame = { ...boards, paper: boards.hunt };
    for (const [game, { title, about }] of Object.entries(GAMES)) {
      const card = add(this.find("#games"), "label");
      add(card, "input", { type: "radio", name: "game", value: game, checked: game === first });
      add(card, "b", { textContent: title });
      add(card, "span", { textContent: about });
    }
    const changes = {
      games: () => this.listBoards(),
      board: () => this.fillFields(),
      custom: () => this.listOpponents(),
      opponent: () => this.describeOpponent(),
    };
    for (const [id, change] of Object.entries(changes)) {
      this.find(`#${id}`).addEventListener("change", () => this.inTurn(change));
    }
    this.listSaved(saved);
    await this.listBoards();
  }

  get game() {
    return this.form.elements.game.value;
  }

  get boards() {
    return this.boardsByGame[this.game];
  }

  get fields() {
    return [...this.find("#custom").querySelectorAll("[name]")];
  }

  // The board that was last chosen from the list, which the fields then change.
  get preset() {
    return this.boards.find((board) => board.title === this.boardChosen) ?? this.boards[0];
  }

  get rules() {
    const number = (word) => (isNaN(word) ? word : Number(word));
    const numbers = (text) =>
      text
        .replaceAll("−", "-")
        .split(/[\s,;()]+/)
        .filter(Boolean)
        .map(number);
    const read = (field) =>
      ({ checkbox: field.checked, number: field.valueAsNumber, text: numbers(field.value) })[field.type] ??
      number(field.value);
    const changes = this.fields.filter((field) => !field.disabled).map((field) => [field.name, read(field)]);
    const rules = { ...this.preset.rules, ...Object.fromEntries(changes) };
    const needsDuel = this.game === "paper" && (rules.reposition || rules.salvo === "ships");
    return needsDuel ? { ...rules, game: "duel" } : rules;
  }

  listBoards() {
    const list = this.find("#board");
    list.replaceChildren(...this.boards.map((board) => new Option(board.title)));
    list.onchange = () => (this.boardChosen = list.value);
    return this.fillFields();
  }

  fillFields() {
    const { rules } = this.preset;
    this.find("#board").value = this.preset.title;
    for (const field of this.fields) {
      const value = rules[field.name];
      const isOffered = BOARD_FIELDS.includes(field.name)
        ? field.name in rules
        : GAMES[this.game].options?.includes(field.name);
      field.closest("label").hidden = field.disabled = !isOffered;
      if (field.type === "checkbox") field.checked = Boolean(value);
      else field.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
    }
    return this.listOpponents();
  }

  async listOpponents() {
    const list = this.find("#opponent");
    this.find("#against").hidden = !GAMES[this.game].hasOpponent;
    const { agents, board } = await ask("agents", { rules: this.rules, game: this.game }).catch((error) => {
      if (error.status) this.showBoard("Your own rules"); // and the error says what is wrong with them
      throw error;
    });
    this.showBoard(board);
    this.agents = agents;
    list.replaceChildren(...agentOptions(agents));
    list.value = usualAgent(
      this.agents.filter((agent) => !agent.refusal),
      this.opponentChosen,
    );
    list.onchange = () => (this.opponentChosen = list.value);
    this.describeOpponent();
  }

  // The list always names what the fields say. Rules that it lacks get an entry of their own.
  showBoard(title) {
    const list = this.find("#board");
    list.length = this.boards.length;
    if (!this.boards.some((board) => board.title === title)) {
      list.add(Object.assign(new Option(title), { disabled: true }));
    }
    list.value = title;
  }

  describeOpponent() {
    this.find("#opponent-about").textContent = this.agents?.[this.find("#opponent").selectedIndex]?.about ?? "";
  }

  async submit(event) {
    event.preventDefault();
    await this.queue;
    if (!this.agents) await this.inTurn(() => this.listOpponents()); // the first request for them failed
    if (!this.agents) return;
    if (this.game === "paper") startGame(this, "advice", { rules: this.rules, answers: [] });
    else startGame(this, "game", { rules: this.rules, opponent: this.find("#opponent").value });
  }

  listSaved(saved, most = GAMES_LISTED) {
    const [list, showAll] = [this.find("#saved ul"), this.find("#show-all")];
    this.find("#saved").hidden = !saved.length;
    Object.assign(showAll, {
      hidden: saved.length <= most,
      textContent: `Show all ${saved.length}`,
      onclick: () => this.listSaved(saved, Infinity),
    });
    list.replaceChildren();
    for (const { id, title, board, phase, headline, time } of saved.slice(0, most)) {
      const item = add(list, "li");
      const link = add(item, "a", { href: `#${phase === "advising" ? "advice" : "game"}=${id}` });
      const date = new Date(1000 * time);
      add(link, "b", { textContent: title });
      add(link, "time", {
        dateTime: date.toISOString(),
        textContent: date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
      });
      add(link, "small", { textContent: `${headline} · ${board}` });
      const remove = async () => {
        await ask(`games/${id}`, undefined, "DELETE");
        saved.splice(0, Infinity, ...saved.filter((game) => game.id !== id));
        this.listSaved(saved, most);
      };
      add(item, "button", {
        textContent: "Delete",
        ariaLabel: `Delete ${title}, ${headline}`,
        onclick: () => confirm(`Delete “${title}”?`) && this.inTurn(remove),
      });
    }
  }
}

function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has("game")) new GameView(encodeURIComponent(address.get("game")));
  else if (address.has("advice")) new PaperView(encodeURIComponent(address.get("advice")));
  else if (address.has("paper")) importPaper(address);
  else new MenuView();
  scrollTo(0, 0);
}

// A cookie belongs to one name, so `localhost` would have its own list of games. It hands over to the address that the
// server prints, unless this browser already has games under that name.
async function start() {
  const { saved, loopback } = location.hostname === "localhost" ? await ask("menu").catch(() => ({})) : {};
  if (saved?.length === 0) return location.replace(Object.assign(new URL(location), { hostname: loopback }));
  addEventListener("hashchange", route);
  route();
}

start();
