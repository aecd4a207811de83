// The toolbar, and the messages below it. They say "saved" only of a file that holds all that the
// page shows.

/** A text that is being typed is committed first. */
function save() {
  const box = document.activeElement;
  box.blur();
  box.focus();
  return send("save");
}

/** The command reads the file, so it is of use only once that is saved. */
const savedCommand = async () => ((await save()) ? (undrawn?.view ?? view).command : null);

async function exportDdl() {
  await queue;
  h("a", { href: `schema.sql${location.search}`, download: "schema.sql" }).click();
}

const toolbar = {
  target: h("label", {}, "Target", select({ onchange: (event) => send({ target: event.target.value }) }, DATA.targets)),
  status: h("span", { class: "status quiet", role: "status" }),
  undo: button("Undo", "Ctrl+Z", () => send("undo")),
  redo: button("Redo", "Ctrl+Shift+Z", () => send("redo")),
  export: button("Export DDL", "Download the DDL of all collections", exportDdl),
  command: copyButton("Save and copy command", savedCommand),
  save: button("Save mapping", "Ctrl+S", save, { class: "primary" }),
  theme: themeButton(),
};
const banners = h("div", { class: "banners" });
/** The last action, if it was refused. */
let refusal = null;
let isStopped = false;

function saveState() {
  if (isStopped) return "unbson has stopped";
  if (view.file_state === "changed_elsewhere") return "changed by another program";
  if (refusal) return "the last step was refused";
  return view.file_state === "saved" && !isTyping(document.activeElement) ? "saved" : "not saved";
}

function showStatus() {
  if (!view) return;
  const errors = view.collections.reduce((sum, collection) => sum + collection.errors, view.idle_choice ? 1 : 0);
  setChildren(toolbar.status,
    errors > 0 && h("span", { class: "badge error" }, `${counted(errors, "error")}: convert would fail`),
    view.checking && !isStopped && h("span", { class: "badge" }, "checking the data…"),
    h("span", { class: "file", title: view.file }, h("span", { class: "cut" }, view.file), h("b", {}, `: ${saveState()}`)));
}

function showToolbar() {
  toolbar.target.control.value = view.target;
  toolbar.undo.ariaDisabled = !view.can_undo;
  toolbar.redo.ariaDisabled = !view.can_redo;
  toolbar.command.title = view.command;
  showStatus();
  const small = (text, onclick) => button(text, null, onclick, { class: "small" });
  setChildren(banners,
    refusal && !isAtItsField(refusal) && message({ fatal: true, text: refusal.text }),
    view.file_state === "changed_elsewhere"
      && message({ text: `Another program has written ${view.file}, so it cannot be saved from here.` }, small("Load it", () => send("load"))),
    view.idle_choice && message({ fatal: true, text: `In ${view.idle_choice}.` }, small("Take out all choices that do not apply", () => edit("tidy"))),
    view.lost_choices && message({ text: `No longer in the mapping: ${view.lost_choices}.` }, small("Bring them back", () => send("undo"))));
}

function showFailure(text) {
  setChildren(banners, message({ fatal: true, text }));
}

function showStopped(isNow) {
  if (isNow === isStopped) return;
  isStopped = isNow;
  document.querySelector("main").inert = isStopped;
  if (isStopped) showFailure(STOPPED);
  else if (view) showToolbar();
  showStatus();
}

addEventListener("input", showStatus);
addEventListener("keyup", ({ key }) => key === "Escape" && showStatus());
addEventListener("beforeunload", (event) => {
  const hasEdits = (undrawn?.view ?? view)?.has_unsaved_edits || waitingActions > 0 || isTyping(document.activeElement);
  if (hasEdits && !isStopped) event.preventDefault();
});

