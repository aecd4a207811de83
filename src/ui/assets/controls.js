// The Mapper's controls. Each sends its edit, and the answer draws it anew.

const button = (text, title, onclick, attributes = {}) => h("button", { title, onclick, ...attributes }, text);

/** Names a control for people, and for finding it again once its row is drawn anew. */
function labelled(what, path, slot = null) {
  const which = Object.values(slot?.constructor === Object ? slot : {})[0];
  return { "aria-label": `${what} of ${path || "the collection"}${which ? ` (${which})` : ""}`, "data-focus": JSON.stringify([what, path, slot]) };
}

/** Whether this is a box with text that has not been sent. */
const isTyping = (box) => box.matches("input.text") && box.value !== box.defaultValue && box.value !== box.dataset.sent;

/**
 * Reads as text until it is clicked. Enter or leaving it commits, and Escape puts the text back.
 */
function textBox(attributes, value, commit) {
  const onblur = () => {
    if (!isTyping(box) || "redrawing" in box.dataset) return;
    box.dataset.sent = box.value;
    commit(box.value.trim());
  };
  const onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) onblur();
    if (key === "Escape") box.value = value;
  };
  const box = h("input", { class: "text", value, title: value, spellcheck: "false", autocomplete: "off", onblur, onkeydown, ...attributes });
  return box;
}

const checkBox = (attributes, checked, change) =>
  h("input", { type: "checkbox", checked, onchange: (event) => change(event.target.checked), ...attributes });

/**
 * A list whose choice is the edit `op`, with the details that `detailsOf` gives for an option's
 * value.
 */
function choiceList(attributes, options, current, op, detailsOf) {
  const start = () => [list.querySelector("[selected]").value, list.querySelector("[selected]").text];
  // The option that the arrow keys started from must stay within their reach.
  const origin = isBrowsing(attributes["data-focus"]) && !options.some(([value]) => value === browsing.start[0]) ? [browsing.start] : [];
  const list = select({ ...attributes, onchange: () => browse(list, start(), op, detailsOf(list.value)) }, [...origin, ...options], current);
  return list;
}

/** Shows in a list that stays on the page what the server says. */
function setChoice(list, value) {
  for (const option of list.options) option.defaultSelected = option.value === value;
  list.value = value;
}

/**
 * Runs `draw`, and then gives the focus, with any text that was being typed, to the same control.
 */
function keepingFocus(draw) {
  const before = document.activeElement;
  const { value, selectionStart, selectionEnd } = before;
  const wasTyping = isTyping(before);
  // Taking a box off the page would commit its text.
  if (wasTyping) before.dataset.redrawing = "";
  draw();
  delete before.dataset.redrawing;
  if (before.isConnected || !before.dataset.focus) return;
  const after = document.querySelector(`[data-focus="${CSS.escape(before.dataset.focus)}"]`);
  after?.focus({ preventScroll: true });
  if (!after?.matches("input.text") || !before.matches("input.text")) return;
  if (wasTyping) after.value = value;
  after.setSelectionRange(selectionStart, selectionEnd);
}

/**
 * After an action, controls show what the server says, whether or not it took what they were set
 * to.
 */
function resetControls() {
  for (const control of document.querySelectorAll("#fields :is(select, input:not([type=search]))")) {
    if (control.matches("select")) control.value = control.querySelector("[selected]").value;
    else if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control.value === control.dataset.sent) control.value = control.defaultValue;
    delete control.dataset.sent;
  }
}

const message = ({ fatal, text }, ...rest) =>
  h("p", { class: fatal ? "message error" : "message warning", role: fatal && "alert" }, prose(text), rest.map((part) => [" ", part]));

