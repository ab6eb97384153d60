"use strict";
// What every screen uses. Text from the server reaches the page through textContent alone.

const PATIENCE_MILLISECONDS = 700;
const LONG_WAIT_MILLISECONDS = 5000;
const DOUBLE_CLICK_MILLISECONDS = 500;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const NO_SERVER = "The server did not answer. Check that it is running, then try again";
const CONFLICT = 409;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

// Whether this is the second half of a double click or tap on one spot. The first half may have changed what it does.
let lastClick = {};
function isRepeat({ detail, timeStamp }, spot) {
  if (!detail) return false; // made by a key
  if (spot === lastClick.spot && (detail === 2 || timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MILLISECONDS)) {
    return true;
  }
  lastClick = { spot, timeStamp };
  return false;
}

// Why something was refused or failed. It stays on the screen however the page is scrolled.
const notice = {
  element: document.getElementById("notice"),
  show(text, retry = null) {
    this.retry = retry;
    this.element.querySelector("p").textContent = text;
    document.getElementById("retry").hidden = !retry;
    this.element.hidden = false;
  },
  hide() {
    this.retry = null;
    this.element.hidden = true;
  },
};
notice.element.addEventListener("click", ({ target }) => {
  const { retry } = notice;
  notice.hide();
  if (target.id === "retry") retry();
});

// Says what a slow answer is waiting for, and lets the person give up on one that never comes.
const waiting = {
  requests: new Set(),
  element: document.getElementById("waiting"),
  begin(request) {
    if (!this.requests.size) {
      this.since = Date.now();
      this.timer = setInterval(() => this.explain(), PATIENCE_MILLISECONDS);
    }
    this.requests.add(request);
    document.body.classList.add("waiting");
  },
  end(request) {
    this.requests.delete(request);
    if (this.requests.size) return;
    clearInterval(this.timer);
    document.body.classList.remove("waiting");
    this.element.hidden = true;
  },
  async explain() {
    const text = this.element.querySelector("p");
    if (this.element.hidden) text.textContent = "Working…";
    this.element.hidden = false;
    document.getElementById("stop").hidden = Date.now() - this.since < LONG_WAIT_MILLISECONDS;
    const status = fetch("/api/status", { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    const { compiling } = await status.then((answer) => answer.json()).catch(() => ({}));
    if (compiling) {
      text.textContent = "Compiling the engine for its first use. This can take a minute, and is kept for next time.";
    }
  },
};
document.getElementById("stop").addEventListener("click", () => waiting.requests.forEach((request) => request.abort()));

// Throws an Error with the server's reason and its `status`, which is missing if no whole answer came.
async function ask(path, body, method = body ? "POST" : "GET") {
  const request = new AbortController();
  waiting.begin(request);
  try {
    const options = {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: request.signal,
    };
    const answer = await fetch(`/api/${path}`, options).catch(() => null);
    const content = await answer?.json().catch(() => (answer.ok ? null : { error: answer.statusText }));
    if (!content) throw new Error(NO_SERVER);
    if (!answer.ok) throw Object.assign(new Error(content.error), { status: answer.status });
    return content;
  } finally {
    waiting.end(request);
  }
}

// One of the page's templates, in place of the last. A late answer to an old screen changes only its own elements.
class View {
  static current = null;
  queue = Promise.resolve();
  pending = 0;

  constructor(template) {
    View.current = this;
    this.root = document.getElementById(template).content.firstElementChild.cloneNode(true);
    document.querySelector("main").replaceChildren(this.root);
    document.getElementById("new-game").hidden = template === "menu";
    notice.hide();
    this.entitle("");
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  onClick(handlers) {
    for (const [id, handler] of Object.entries(handlers)) this.find(`#${id}`).addEventListener("click", handler);
  }

  entitle(title) {
    if (View.current !== this) return;
    document.getElementById("title").textContent = title;
    document.title = title ? `${title} · Battleship` : "Battleship";
  }

  say(text) {
    this.find("#message").textContent = text;
  }

  // Only a plain word is capitalised, as the first may be a file's name. What was asked wrongly is not worth a retry.
  refuse({ message, status }, retry = null) {
    const sentence = message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
    const isFinal = status === 400 || status === 404;
    if (View.current === this) notice.show(/[.?]$/.test(sentence) ? sentence : `${sentence}.`, isFinal ? null : retry);
  }

  // Tasks run in order, so that quick taps are all played, each on the game as the last left it.
  inTurn(task, retry = null) {
    if (View.current === this) notice.hide();
    this.pending++;
    this.root.ariaBusy = true;
    this.queue = this.queue
      .then(task)
      .catch((error) => this.refuse(error, retry))
      .then(() => (this.root.ariaBusy = --this.pending > 0));
    return this.queue;
  }

  // The screen shows nothing, and takes no move, until this has succeeded.
  load(task) {
    this.root.dataset.phase = "loading";
    this.inTurn(task, route);
  }

  // Sends a change to the stored game at `path`, and passes the game as it then stands to `receive`.
  async change(details) {
    try {
      this.receive(await ask(this.path, { revision: this.game.revision, ...details }));
    } catch (error) {
      if (error.status === CONFLICT) this.receive(await ask(this.path));
      throw error;
    }
  }

  // The arrows go to `boardInUse` wherever the focus is, and a letter presses its button.
  pressKey(event) {
    const button = [...this.root.querySelectorAll("[data-key]")].find(
      (each) => each.dataset.key === event.key.toLowerCase() && each.offsetParent,
    );
    if (event.key in ARROWS && this.boardInUse) this.boardInUse.step(...ARROWS[event.key]);
    else if (!button) return;
    else if (!event.repeat) button.click();
    event.preventDefault();
  }

  // An item for a frame or a hull of this class.
  addToLegend(kind, text, shape = { x: 0.1, y: 0.1, width: 0.8, height: 0.8, rx: 0.12 }) {
    const item = add(this.find(".legend"), "li");
    draw(draw(item, "svg", { viewBox: "0 0 1 1", "aria-hidden": true }), "rect", { ...shape, class: kind });
    item.append(text);
  }
}

// A list keeps the up and down arrows only if it was reached by Tab. One that was clicked has had its answer.
let clickedList = null;
document.addEventListener("pointerdown", ({ target }) => (clickedList = target.closest("select")));
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (key === "Tab") clickedList = null;
  if (key === "Escape") notice.hide();
  const isForList = target.matches("select") && target !== clickedList && ["ArrowUp", "ArrowDown"].includes(key);
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
  if (!isTaken && !isForList && !target.matches("input:not([type=range])")) View.current?.pressKey(event);
});
