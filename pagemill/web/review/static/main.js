// Ties the keys, the buttons and the address to the desk.

import { closeEditor, fitEditor, isEditing } from "./card.js";
import { backToEntry, edit, fail, judge, moveInItem, moveInList, openList, say, skip, undo } from "./desk.js";
import { $ } from "./dom.js";
import { LISTS, applyAudit } from "./lists.js";
import { toggleText, toggleZoom, turnPage } from "./source.js";

const FILTERS = ["field", "site", "search"];

function setMode(mode) {
  document.body.dataset.mode = mode;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.mode === mode ? "page" : null;
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(mode);
  $("show-list").textContent = mode === "audit" ? "Progress" : "List";
  const chosen = FILTERS.filter(id => !$(id).hidden && $(id).value).map(id => [id, $(id).value]);
  history.replaceState(null, "", `#${new URLSearchParams([["mode", mode], ...chosen])}`);
  document.activeElement.blur();
  openList(mode);
}

function lookUp() {
  if (document.body.dataset.mode !== "find") setMode("find");
  $("search").select();
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const id of FILTERS) {
    const value = given.get(id) ?? "";
    if (value && $(id).options) $(id).append(new Option(value, value));
    $(id).value = value;
  }
  setMode(Object.hasOwn(LISTS, given.get("mode")) ? given.get("mode") : "queue");
}

const ACTIONS = [ // each with its button and its keys
  [() => judge("accept"), "accept", "a"],
  [edit, "correct", "c"],
  [() => judge("absent"), "absent", "x"],
  [skip, "skip", "s"],
  [undo, "undo", "u"],
  [toggleText, "toggle", "t"],
  [toggleZoom, "zoom", "z"],
  [() => turnPage(1), "page-on", "]"],
  [() => turnPage(-1), "page-back", "["],
  [() => $("keys").showModal(), "show-keys", "?"],
  [() => setMode("queue"), null, "1"],
  [() => setMode("audit"), null, "2"],
  [lookUp, null, "/", "3"],
];
const MOVES = [ // Only these repeat while a key is held.
  [() => moveInList(1), null, "j", "arrowdown"],
  [() => moveInList(-1), null, "k", "arrowup"],
  [() => moveInItem(1), null, "l", "arrowright"],
  [() => moveInItem(-1), null, "h", "arrowleft"],
];

for (const [act, id] of ACTIONS) if (id) $(id).onclick = () => act();

document.onkeydown = event => {
  const key = event.key.toLowerCase(), isTyping = event.target.matches("input, select, textarea");
  if (key === "escape" && !$("keys").open) return isEditing() ? closeEditor() : isTyping ? event.target.blur() : backToEntry();
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isTyping || isShortcut || isEditing() || $("keys").open) return;
  const found = (event.repeat ? MOVES : [...ACTIONS, ...MOVES]).find(([, , ...keys]) => keys.includes(key));
  if (!found) return;
  event.preventDefault();
  found[0]();
};

$("text").oninput = fitEditor;
$("text").onkeydown = event => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("editor").requestSubmit();
};
$("editor").onsubmit = event => {
  event.preventDefault();
  judge("correct", $("text").value);
};
$("cancel").onclick = closeEditor;
$("correct").onmousedown = event => event.preventDefault(); // It would clear the words selected in the page.

for (const tab of document.querySelectorAll("nav button")) {
  tab.onclick = () => tab.dataset.mode === "find" ? lookUp() : setMode(tab.dataset.mode);
}
$("field").onchange = $("site").onchange = $("filters").onsubmit = event => {
  event.preventDefault();
  setMode(document.body.dataset.mode);
};
$("show-list").onclick = () => { $("show-list").ariaExpanded = document.body.classList.toggle("listing"); };
$("apply").onclick = async () => {
  $("apply").disabled = true;
  say("Updating…");
  await applyAudit().then(() => say("The queue and the report follow the labels now."), fail);
  $("apply").disabled = false;
};
addEventListener("hashchange", readAddress);
readAddress();
