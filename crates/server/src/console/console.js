// @ts-check
// The console. The address says which view is shown, the server renders it, and this keeps it fresh.
"use strict";
{
  const LIST_INTERVAL_MS = 2000;
  const RETRY_MS = 1000;
  /** The server sends a comment every 15 seconds, so after this long the connection is dead. */
  const SILENCE_MS = 40000;
  /** A live session is rendered at most this often, and less often if it is slow to render. */
  const RENDER_INTERVAL_MS = 150;
  /** A card that came to its place less than this long ago may have been taken for another. */
  const SETTLING_MS = 1000;
  /** A session that owes work and has been silent this long may have no one at work on it. */
  const ABANDONED_MS = 60000;

  const base = location.pathname.replace(/\/console$/, "");
  const address = new URLSearchParams(location.search);
  const session = address.get("session");
  // Not a cookie, which a browser would also send to other ports, and for other sites' pages.
  const tokenKey = `minidsh token for ${base}`;

  /** @type {(selector: string, within?: ParentNode) => HTMLElement} */
  const one = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));
  /** @type {(selector: string, within?: ParentNode) => HTMLInputElement} */
  const field = (selector, within) => /** @type {HTMLInputElement} */ (one(selector, within));
  /** @type {(ms: number) => Promise<void>} */
  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
  /** @type {() => string} */
  const randomId = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");

  /** The server answered, and said no. */
  class Refusal extends Error {
    /** @param {number} status @param {string} message */
    constructor(status, message) {
      super(message);
      this.status = status;
    }
  }
  /** @type {(error: unknown) => boolean} */
  const isFinal = (error) => error instanceof Refusal && error.status < 500 && error.status !== 429;

  /** @type {(path: string, options?: RequestInit) => Promise<Response>} */
  const request = async (path, options = {}) => {
    const token = localStorage.getItem(tokenKey);
    /** @type {Record<string, string>} */
    const headers = { "content-type": "application/json" };
    if (token) headers.authorization = `Bearer ${token}`;
    const response = await fetch(base + path, { ...options, headers });
    if (response.ok) return response;
    const error = await response.json().catch(() => ({ message: response.statusText }));
    throw new Refusal(response.status, error.message);
  };

  // Views

  /** The HTML that each element was made from. @type {WeakMap<Element, string>} */
  const sources = new WeakMap();

  /**
   * Gives `parent` the `fresh` children. One that has not changed stays, and so keeps its focus,
   * its typed text and what is unfolded in it. Lists are updated in the same way.
   * @type {(parent: Element, fresh: Element[]) => void}
   */
  const update = (parent, fresh) => {
    const unchanged = Map.groupBy(parent.children, (child) => sources.get(child));
    const wanted = fresh.map((child) => {
      const isList = child.matches("main, [data-list]");
      const source = isList ? child.tagName : child.outerHTML;
      const element = unchanged.get(source)?.shift() ?? /** @type {Element} */ (child.cloneNode(!isList));
      sources.set(element, source);
      if (isList) update(element, [...child.children]);
      return element;
    });
    for (const stale of [...unchanged.values()].flat()) stale.remove();
    let next = parent.firstElementChild;
    for (const element of wanted) {
      if (element === next) next = element.nextElementSibling;
      else parent.insertBefore(element, next);
    }
  };

  /** @type {(path: string) => Promise<DocumentFragment>} */
  const fetchView = async (path) => {
    const parsed = document.createElement("template");
    parsed.innerHTML = await (await request(`/console/${path}`)).text();
    one("#link").textContent = "";
    one("#sign-out").hidden = !localStorage.getItem(tokenKey);
    return parsed.content;
  };

  /** Runs `change`, and stays at the page's end if the reader was there. @type {(change: () => void) => void} */
  const keepingEnd = (change) => {
    const page = document.documentElement;
    const wasAtEnd = page.scrollTop + page.clientHeight >= page.scrollHeight - 40;
    change();
    if (wasAtEnd) page.scrollTop = page.scrollHeight;
  };

  /** When each card last came to its place on the screen. @type {WeakMap<Element, number>} */
  const movedAt = new WeakMap();

  /** Runs `change`, and notes the cards that it moves or adds. @type {(change: () => void) => void} */
  const notingMoves = (change) => {
    const isFirstView = !one("#view").hasChildNodes();
    const places = () => new Map(Array.from(document.querySelectorAll(".waits"), (card) => [card, card.getBoundingClientRect().top]));
    const before = places();
    change();
    for (const [card, top] of places()) {
      if (!isFirstView && before.get(card) !== top) movedAt.set(card, performance.now());
    }
  };

  const showList = async () => {
    const query = new URLSearchParams(address);
    query.delete("view");
    const isInbox = address.get("view") !== "sessions";
    const view = await fetchView(`${isInbox ? "inbox" : "sessions"}?${query}`);
    const waitingCount = view.querySelectorAll(".waits").length;
    // New cards come last, so that those which are being read stay where they are.
    const shown = [...one("#view").children].map((child) => sources.get(child));
    /** @type {(child: Element) => number} */
    const place = (child) => (shown.includes(child.outerHTML) ? shown.indexOf(child.outerHTML) : shown.length);
    const children = [...view.children];
    const cards = children.filter((child) => child.matches(".waits")).sort((a, b) => place(a) - place(b));
    const ordered = children.map((child) => (child.matches(".waits") ? cards.shift() ?? child : child));
    notingMoves(() => update(one("#view"), ordered));
    document.title = `${waitingCount ? `(${waitingCount}) ` : ""}${isInbox ? "Inbox" : "Sessions"} · minidsh`;
    one("#search").hidden = isInbox;
    one("#composer").hidden = isInbox;
  };

  /** The record up to which the page shows the session, and that after which the draft began. */
  const seqs = { shown: 0, draft: 0 };

  const showSession = async () => {
    const view = await fetchView(`sessions/${encodeURIComponent(session ?? "")}`);
    const report = one(".report", view);
    const { seq, updated, status = "" } = report.dataset;
    if (Number(seq) < seqs.shown) return;
    seqs.shown = Number(seq);
    const show = () => {
      update(one("#view"), [report]);
      update(one("#waiting"), [...one(".awaited", view).children]);
      if (seqs.shown > seqs.draft) one("#draft").textContent = "";
      one("#composer").hidden = false;
      one("#steer").hidden = status !== "running";
      one("#cancel").hidden = !["running", "suspended"].includes(status);
      const isAbandoned = status === "running" && Date.now() - Number(updated) > ABANDONED_MS;
      one("#resume").hidden = !["stopped", "failed"].includes(status) && !isAbandoned;
    };
    notingMoves(() => keepingEnd(show));
    document.title = `${one("h1", one("#view")).textContent} · minidsh`;
  };

  // Following a session

  /** @type {(stream: ReadableStream<BufferSource>) => AsyncGenerator<Record<string, string>>} */
  const eventsIn = async function* (stream) {
    const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      const silence = setTimeout(() => reader.cancel(), SILENCE_MS);
      const { value, done } = await reader.read().finally(() => clearTimeout(silence));
      if (done) return;
      const events = (unfinished + value).split("\n\n");
      unfinished = events.pop() ?? "";
      for (const event of events) {
        yield Object.fromEntries(event.split("\n").map((line) => line.split(/: ?([^]*)/, 2)));
      }
    }
  };

  const followSession = async () => {
    // The id may name another session by now.
    seqs.shown = 0;
    await showSession();
    let lastRecord = seqs.shown;
    let draft = "";
    let isRendering = false;
    const render = async () => {
      isRendering = true;
      do {
        const began = performance.now();
        await showSession();
        await sleep(RENDER_INTERVAL_MS + performance.now() - began);
      } while (seqs.shown < lastRecord);
      isRendering = false;
    };

    const lost = new AbortController();
    const path = `/sessions/${encodeURIComponent(session ?? "")}/events?after=${lastRecord}`;
    const { body } = await request(path, { signal: lost.signal });
    for await (const { event, id, data } of eventsIn(/** @type {ReadableStream} */ (body))) {
      if (event === "record") {
        lastRecord = Number(id);
        if (["assistant/message", "step/end"].includes(JSON.parse(data).type)) draft = "";
        if (!isRendering) render().catch(() => lost.abort());
      } else if (event === "text" || event === "discard") {
        draft = event === "text" ? draft + JSON.parse(data).text : "";
        seqs.draft = lastRecord;
        keepingEnd(() => (one("#draft").textContent = draft));
      }
    }
    throw new Error("the stream has ended");
  };

  const keepFresh = async () => {
    for (;;) {
      try {
        await (session ? followSession() : showList());
        await sleep(LIST_INTERVAL_MS);
      } catch (error) {
        if (isFinal(error)) return showRefusal(/** @type {Refusal} */ (error));
        one("#link").textContent = error instanceof Refusal ? `${error.message}; trying again…` : "Reconnecting…";
        await sleep(RETRY_MS);
      }
    }
  };

  /** @type {(refusal: Refusal) => void} */
  const showRefusal = (refusal) => {
    for (const part of ["#view", "#waiting", "#draft"]) one(part).replaceChildren();
    one("#search").hidden = true;
    one("#composer").hidden = true;
    one("#link").textContent = refusal.status === 401 ? "" : refusal.message;
    if (refusal.status !== 401) return;
    one("#sign-in").hidden = false;
    one("#sign-in .problem").textContent = localStorage.getItem(tokenKey) ? "The server does not take that token." : "";
    one("#token").focus();
  };

  // Commands

  /** What each form last posted without learning the answer. @type {WeakMap<Element, {what: string, id: string}>} */
  const unanswered = new WeakMap();

  /**
   * Posts a command. If its answer is lost and it is posted again, it has the same id, and takes effect once.
   * @type {(form: HTMLFormElement, path: string, body: object) => Promise<void>}
   */
  const post = async (form, path, body) => {
    const what = JSON.stringify([path, body]);
    const earlier = unanswered.get(form);
    const id = earlier?.what === what ? earlier.id : randomId();
    unanswered.set(form, { what, id });
    try {
      await request(`${path}?wait=false`, { method: "POST", body: JSON.stringify({ id, ...body }) });
      unanswered.delete(form);
    } catch (error) {
      if (isFinal(error)) unanswered.delete(form);
      throw error;
    }
  };

  /** @type {(card: HTMLFormElement, button: HTMLButtonElement) => Promise<void>} */
  const answer = async (card, button) => {
    /** @type {(route: string, body: object) => Promise<void>} */
    const send = (route, body) =>
      post(card, `/sessions/${card.dataset.session}/${route}/${encodeURIComponent(card.dataset.awaited ?? "")}`, body);
    if (button.value === "approve" || button.value === "deny") {
      const approved = button.value === "approve";
      const edited = field("[name=args]", card);
      const args = approved && edited.value !== edited.defaultValue ? JSON.parse(edited.value) : undefined;
      await send("approvals", { approved, args, reason: field("[name=reason]", card).value });
    } else {
      const typed = button.dataset.choice ?? field("[name=answer]", card).value;
      await send("deliveries", { value: button.value === "text" ? typed : JSON.parse(typed) });
    }
    await (session ? showSession() : showList());
  };

  const newSession = randomId();

  /** @type {(form: HTMLFormElement, button: HTMLButtonElement) => Promise<void>} */
  const compose = async (form, button) => {
    const box = field("textarea", form);
    const isInput = ["inputs", "steering"].includes(button.value);
    const target = encodeURIComponent(session ?? newSession);
    await post(form, `/sessions/${target}/${button.value}`, isInput ? { content: box.value } : {});
    if (isInput) box.value = "";
    if (!session) location.search = `?session=${newSession}`;
    else if (isInput) document.documentElement.scrollTop = document.documentElement.scrollHeight;
  };

  document.addEventListener("submit", async (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const button = /** @type {HTMLButtonElement} */ (event.submitter);
    if (form.id === "search") return;
    event.preventDefault();
    if (form.id === "sign-in") {
      localStorage.setItem(tokenKey, field("#token").value.trim().replace(/[^!-~]/g, "?"));
      return location.reload();
    }
    if (form.ariaBusy === "true") return;
    const problem = one(".problem", form);
    if (performance.now() - (movedAt.get(form) ?? -Infinity) < SETTLING_MS) {
      problem.textContent = "This card has only just come here. Check it, and answer again.";
      return;
    }
    form.ariaBusy = "true";
    problem.textContent = "";
    try {
      await (form.id === "composer" ? compose(form, button) : answer(form, button));
    } catch (error) {
      if (error instanceof SyntaxError) problem.textContent = `That is not JSON: ${error.message}`;
      else problem.textContent = error instanceof Refusal ? error.message : "The server did not answer. Try again.";
    }
    form.ariaBusy = "false";
  });

  document.addEventListener("click", (event) => {
    const { after } = /** @type {HTMLElement} */ (event.target).dataset;
    if (after) location.search = String(new URLSearchParams({ ...Object.fromEntries(address), after }));
  });

  one("#sign-out").onclick = () => {
    localStorage.removeItem(tokenKey);
    location.reload();
  };

  const box = field("#composer textarea");
  box.placeholder = `${session ? "Write to the agent" : "Begin a new session"}. Ctrl+Enter sends.`;
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) one("#composer .main").click();
  };

  // The server prints a link with the token in its fragment, which browsers never send.
  const takeTokenFromLink = () => {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (!token) return false;
    localStorage.setItem(tokenKey, token);
    history.replaceState(null, "", location.pathname + location.search);
    return true;
  };
  window.onhashchange = () => takeTokenFromLink() && location.reload();
  takeTokenFromLink();

  if (!session) one(address.get("view") === "sessions" ? "#to-sessions" : "#to-inbox").ariaCurrent = "page";
  for (const name of ["search", "status"]) field(`#search [name=${name}]`).value = address.get(name) ?? "";
  keepFresh();
}
