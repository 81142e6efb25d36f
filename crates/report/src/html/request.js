// @ts-check
// Shows a step's request. The page holds each version of the conversation as a change of an
// earlier one, so this replays the changes that lead to the step's.
"use strict";
{
  const SCROLL_KEYS = ["PageDown", "PageUp", "Home", "End", "ArrowDown", "ArrowUp"];

  /** @type {(selector: string) => HTMLElement} */
  const one = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
  /** @type {(id: string) => HTMLTemplateElement | null} */
  const template = (id) => document.querySelector(`template#${id}`);
  /** @type {(id: string) => Node | string} */
  const copyOf = (id) => template(id)?.content.cloneNode(true) ?? "";
  /** @type {(message: Element) => number} */
  const seq = (message) => Number(message.getAttribute("data-seq"));
  // Looked up each time, since a live page gains steps.
  /** @type {() => HTMLElement[]} */
  const stepButtons = () => Array.from(document.querySelectorAll("[data-step]"));

  const dialog = /** @type {HTMLDialogElement} */ (one("dialog"));
  const request = one("#request");

  /** @type {(version: string | undefined) => Element[]} */
  const conversation = (version) => {
    const changes = [];
    for (let view = template(`view-${version}`); view; view = template(`view-${view.dataset.base}`)) {
      changes.push(view);
    }
    /** @type {Element[]} */
    let messages = [];
    for (const view of changes.reverse()) {
      for (const [first, last] of /** @type {[number, number][]} */ (JSON.parse(view.dataset.drops ?? "[]"))) {
        messages = messages.filter((message) => seq(message) < first || seq(message) > last);
      }
      for (const message of view.content.children) messages.push(message);
    }
    return messages.sort((a, b) => seq(a) - seq(b));
  };

  /** @type {(at: number) => void} */
  const show = (at) => {
    const steps = stepButtons();
    const { step, header, view } = steps[at].dataset;
    const messages = conversation(view);
    const before = new Set(conversation(steps[at - 1]?.dataset.view));
    request.replaceChildren(copyOf(`header-${header}`));
    for (const message of messages) {
      request.appendChild(document.importNode(message, true)).classList.toggle("new", !before.has(message));
    }
    request.append(copyOf(`context-${step}`));

    const fresh = messages.filter((message) => !before.has(message)).length;
    const count = `${messages.length} message${messages.length === 1 ? "" : "s"}`;
    one("#request-title").textContent = `Step ${step}: ${count}, ${fresh} new`;
    for (const [selector, to] of /** @type {const} */ ([["#earlier", at - 1], ["#later", at + 1]])) {
      one(selector).toggleAttribute("disabled", !steps[to]);
      one(selector).onclick = () => show(to);
    }
    if (!dialog.open) dialog.showModal();
    request.scrollTop = 0;
  };

  document.addEventListener("click", (event) => {
    const at = stepButtons().indexOf(/** @type {HTMLElement} */ (event.target));
    if (at >= 0) show(at);
  });
  one("#close").onclick = () => dialog.close();
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close();
  };
  // A key scrolls what has the focus, which may be a button of the dialog's head.
  dialog.onkeydown = (event) => {
    if (SCROLL_KEYS.includes(event.key)) request.focus();
  };
}
