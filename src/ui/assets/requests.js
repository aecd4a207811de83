// Talking to the server. Requests go one at a time, and each answer is the whole view.
//
// Only the last answer is drawn, and never while the pointer is at work: a click is lost if its
// control is replaced or moves between press and release, and an open list closes.

const [POLL_MILLISECONDS, PULSE_MILLISECONDS, HOLD_MILLISECONDS] = [300, 1500, 30];
const STOPPED = "unbson is no longer running, so nothing here can be changed or saved. Its terminal says where any unsaved edits went.";

/** What the page is looking at. */
const focus = { collection: 0, table: "", all_ddl: false, search: "" };
/** The answer that is drawn. */
let view = null;
/**
 * The answer that is not drawn yet. It tells of an action if it `acted`, and of the first that was
 * refused.
 */
let undrawn = null;
let queue = Promise.resolve();
/** The requests that have no answer yet, and the actions among them. */
let [waiting, waitingActions] = [0, 0];
let timer = null;
/** Until when the pointer is at work. A tap's click comes a moment after its release. */
let pressedUntil = 0;
/** The list of choices that made the last edit, with the option that it showed before. */
let browsing = null;

async function ask(name, options) {
  const response = await fetch(name + location.search, options).catch(() => null);
  // An unbson that was started anew on this port knows another token.
  const isGone = response === null || response.status === 403;
  showStopped(isGone);
  if (isGone) throw new Error(STOPPED);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Sends an action, or none to look again, and promises whether it was done.
 * `path` is that of the field where a refusal is to show.
 */
function send(action = null, path = null) {
  const asked = { ...focus };
  if (action && action !== "save" && !action.target) browsing = null;
  waiting++;
  if (action) waitingActions++;
  document.body.ariaBusy = true;
  const request = async () => {
    // Whoever saves has not seen that their last edit was refused.
    if (action === "save" && undrawn?.refusal) return false;
    // An action is for the collection that it was made in; a look is at whatever is wanted by now.
    const body = JSON.stringify({ focus: action ? asked : Object.assign(asked, focus), action });
    const answer = await ask("view", { method: "POST", body });
    const refusal = answer.refusal && { text: answer.refusal, path, collection: asked.collection };
    undrawn = { view: { ...answer, focus: asked }, acted: undrawn?.acted || action !== null, refusal: undrawn?.refusal ?? refusal };
    return !refusal;
  };
  const fail = (error) => {
    showFailure(error.message);
    return false;
  };
  queue = queue.then(request).catch(fail).finally(() => {
    waiting--;
    if (action) waitingActions--;
    drawWhenFree();
  });
  return queue;
}

function drawWhenFree() {
  clearTimeout(timer);
  if (waiting > 0) return;
  const isListOpen = CSS.supports("selector(:open)") && document.querySelector("select:open");
  if (performance.now() < pressedUntil || isListOpen) return void (timer = setTimeout(drawWhenFree, HOLD_MILLISECONDS));
  const answer = undrawn;
  undrawn = null;
  if (answer) {
    view = answer.view;
    render(answer);
  }
  document.body.ariaBusy = waiting > 0;
  if (answer?.view.checking) timer = setTimeout(send, POLL_MILLISECONDS);
}

function noteRelease(event) {
  // A box of text reports its change at the very press that takes its focus.
  const isHeld = event.buttons > 0 || (event.type === "change" && !event.target.matches("select"));
  if (!isHeld) pressedUntil = Math.min(pressedUntil, performance.now() + HOLD_MILLISECONDS);
}

addEventListener("pointerdown", () => (pressedUntil = Infinity), { capture: true });
// A list or menu that opens keeps the release to itself, so any later sign of life counts as one.
for (const sign of ["pointerup", "pointercancel", "pointermove", "change", "keydown"]) addEventListener(sign, noteRelease, { capture: true });

/** Notices that the server has stopped, or that another program has written the file. */
async function feelPulse() {
  if (waiting > 0 || undrawn || !view || document.hidden) return;
  const state = await ask("file").catch(() => view.file_state);
  if (state !== view.file_state && waiting === 0) send();
}

setInterval(feelPulse, PULSE_MILLISECONDS);
addEventListener("focus", feelPulse);

/** Looks at something else. */
function look(changes) {
  if (Object.entries(changes).every(([name, value]) => focus[name] === value)) return;
  Object.assign(focus, changes);
  send();
}

const isBrowsing = (id) => browsing?.id === id && browsing.collection === focus.collection;
const pathOf = (details) => details.path ?? details.spot?.path;
const edit = (op, details = {}) => send({ edit: { op, ...details } }, pathOf(details));

/**
 * The edit of a list of choices. The arrow keys choose each option that they pass, so each choice
 * takes the place of the last, and one that is back at the start is no edit at all. `start` is the
 * option that the list was drawn with.
 */
function browse(list, start, op, details) {
  const run = isBrowsing(list.dataset.focus) ? browsing : { id: list.dataset.focus, collection: focus.collection, start };
  if (run !== browsing) edit(op, details);
  else send({ revise: list.value === run.start[0] ? null : { op, ...details } }, pathOf(details));
  browsing = run;
}

