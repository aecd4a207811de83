// Talking to the server. Requests go one at a time, and each answer is the whole view.

const POLL_MILLISECONDS = 300;

/** What the page is looking at. */
const focus = { collection: 0, table: "", all_ddl: false };
/** The last answer. */
let view = null;
let queue = Promise.resolve();
let waiting = 0;
let poll = null;

/** Sends an action, or none to look again. `path` is that of the field where a refusal is to show. */
function send(action = null, path = null) {
  const asked = { ...focus };
  clearTimeout(poll);
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(async () => {
      // An action is for the collection that it was made in; a look is at whatever is wanted by now.
      const body = JSON.stringify({ focus: action ? asked : Object.assign(asked, focus), action });
      const response = await fetch(`view${location.search}`, { method: "POST", body }).catch(() => {
        throw new Error("unbson is no longer running. Start `unbson ui` again, and open the address that it prints.");
      });
      if (!response.ok) throw new Error(await response.text());
      view = { ...(await response.json()), focus: asked };
      render(action && { text: view.refusal, path });
      if (view.checking && waiting === 1) poll = setTimeout(send, POLL_MILLISECONDS);
    })
    .catch((error) => showAlert(error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

/** Looks at something else. */
function look(changes) {
  if (Object.entries(changes).every(([name, value]) => focus[name] === value)) return;
  Object.assign(focus, changes);
  send();
}

const edit = (op, details = {}) => send({ edit: { op, ...details } }, details.path ?? details.spot?.path);

