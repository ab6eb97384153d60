"use strict";
// What every screen uses. Text from the server reaches the page through textContent alone.

const PATIENCE_MILLISECONDS = 700;
const NO_SERVER = "The server does not answer. Nothing is lost: start battleship serve again, then go on";

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

// Says what a slow answer is waiting for.
const waiting = {
  requests: 0,
  begin() {
    if (!this.requests++) this.timer = setInterval(() => this.explain(), PATIENCE_MILLISECONDS);
  },
  end() {
    if (--this.requests) return;
    clearInterval(this.timer);
    document.getElementById("waiting").hidden = true;
  },
  async explain() {
    const { compiling } = await fetch("/api/status").then((answer) => answer.json()).catch(() => ({}));
    const banner = document.getElementById("waiting");
    const text = compiling ? "Compiling the engine for its first use. This can take a minute, and is kept for next time." : "Working…";
    if (banner.hidden || compiling) banner.textContent = text;
    banner.hidden = !this.requests;
  },
};

// Throws an Error with the server's reason, and whatever else came with it.
async function ask(path, body, method = body ? "POST" : "GET") {
  waiting.begin();
  try {
    const request = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const answer = await fetch(`/api/${path}`, request).catch(() => Promise.reject(new Error(NO_SERVER)));
    const content = await answer.json().catch(() => ({ error: answer.statusText }));
    if (!answer.ok) throw Object.assign(new Error(content.error), content);
    return content;
  } finally {
    waiting.end();
  }
}

// One of the page's templates, in place of the last. A late answer to an old screen changes only its own elements.
class View {
  static current = null;

  constructor(template) {
    View.current = this;
    this.root = document.getElementById(template).content.firstElementChild.cloneNode(true);
    this.queue = Promise.resolve();
    document.querySelector("main").replaceChildren(this.root);
    document.getElementById("new-game").hidden = template === "menu";
    this.entitle("");
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  onClick(handlers) {
    for (const [id, handler] of Object.entries(handlers)) this.find(`#${id}`).addEventListener("click", () => handler());
  }

  entitle(title) {
    if (View.current !== this) return;
    document.getElementById("title").textContent = title;
    document.title = title ? `${title} · Battleship` : "Battleship";
  }

  say(text, isRefusal = false) {
    this.find("#message").replaceChildren();
    add(this.find("#message"), "span", { textContent: text.charAt(0).toUpperCase() + text.slice(1), className: isRefusal ? "refusal" : "" });
  }

  refuse(error) {
    const message = error.message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
    this.say(/[.?]$/.test(message) ? message : `${message}.`, true);
  }

  // Tasks run in order, so that quick taps are all played, each on the game as the last left it.
  inTurn(task) {
    this.pending = (this.pending ?? 0) + 1;
    this.root.ariaBusy = true;
    this.queue = this.queue.then(task).catch((error) => this.refuse(error)).then(() => (this.root.ariaBusy = --this.pending > 0));
    return this.queue;
  }

  pressKey(event) {
    const buttons = [...this.root.querySelectorAll("[data-key]")];
    buttons.find((button) => button.dataset.key === event.key.toLowerCase() && button.offsetParent)?.click();
  }

  // An item for a frame or a hull of this class.
  addToLegend(kind, text, shape = { x: 0.1, y: 0.1, width: 0.8, height: 0.8, rx: 0.12 }) {
    const item = add(this.find(".legend"), "li");
    draw(draw(item, "svg", { viewBox: "0 0 1 1", "aria-hidden": true }), "rect", { ...shape, class: kind });
    item.append(text);
  }
}

document.addEventListener("keydown", (event) => {
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
  if (!isTaken && !event.target.matches("select, input:not([type=range])")) View.current?.pressKey(event);
});
