// What is on the desk now, and what each action does to it.

import * as api from "./api.js";
import * as card from "./card.js";
import { $ } from "./dom.js";
import { LISTS } from "./lists.js";
import { prefetch, selectedWords, showSource } from "./source.js";

const AHEAD = 3, RETRY_MS = 2000;
const history = []; // of what was done in this window, for undo
let list, entry, item, value; // `item` is null while it loads, so that no key can judge a value unseen

const names = (one, other) => one.field === other.field && (other.shared || one.index === other.index);
const valueFor = (named, within) => within.values.find(one => names(named, one));
const isUnmatched = one => one.reason?.includes("can no longer be matched");
const isOnEntry = () => value ? names(entry, value) && !isUnmatched(entry) : true;

export function say(text, failed = false) {
  $("said").textContent = text;
  $("said").className = failed ? "failed" : "";
  $("undo").disabled = !history.length;
}

export const fail = error => say(error.message, true);

function showNothing([title, text]) {
  item = null;
  card.closeEditor();
  $("empty").children[0].textContent = title;
  $("empty").children[1].textContent = text;
  showPanes(false);
}

function showPanes(hasItem) {
  $("empty").hidden = hasItem;
  $("source").hidden = $("card").hidden = $("record").hidden = !hasItem;
}

function drawList() {
  list.draw(entry);
  $("note").hidden = !list.note;
  $("note").textContent = list.note;
}

export async function openList(mode) {
  const opened = list = new LISTS[mode](goTo);
  entry = null;
  $("entries").replaceChildren();
  showNothing(["", "Loading…"]);
  await advance();
  if (list === opened) opened.describe().catch(fail);
}

async function advance() {
  const from = list, last = entry;
  item = null;
  if (!from.after(last).length) await from.fill(last)?.catch(error => { from.failure = error.message; });
  if (list !== from || entry !== last) return;
  const next = from.isAudit ? from.open[0] : from.after(last)[0] ?? from.open[0];
  if (next) return goTo(next);
  entry = null;
  drawList();
  showNothing(from.failure ? ["The list could not be read", from.failure] : from.nothing);
  if (from.unmade) setTimeout(() => list === from && !entry && advance(), RETRY_MS);
}

async function goTo(next, named = next) {
  const from = list;
  entry = next;
  item = null;
  document.body.classList.remove("listing");
  drawList();
  const loaded = await api.loadItem(next).catch(error => (
    { ...next, error: error.message, status: "gone", pages: [{}], values: [] }
  ));
  if (entry !== next) return;
  item = loaded;
  showPanes(true);
  const isWhole = named.doubt && (named.index == null || isUnmatched(named));
  pick(isWhole ? null : valueFor(named, item) ?? (from.staysOnItem ? item.values[0] : null));
  for (const coming of from.after(next).slice(0, AHEAD)) {
    api.loadItem(coming).then(one => prefetch(one, valueFor(coming, one)), () => {});
  }
  from.fill(next)?.then(() => list === from && drawList(), fail);
}

function pick(chosen) {
  if (!item) return;
  value = chosen;
  const undoVerdict = () => takeBack({ entry, named: value, list, marked: [], token: value.verdict.token });
  const view = { item, value, pick, undoVerdict, isAudit: list.isAudit, reason: isOnEntry() ? entry.reason : null };
  card.showCard(view);
  card.showRecord(view);
  showSource(item, value, pick);
}

export function moveInList(step) {
  const next = list.entries[list.entries.indexOf(entry) + step];
  if (list.isAudit) say("An audit takes its draws in order. U takes back the last verdict.");
  else if (next) goTo(next);
}

export function moveInItem(step) {
  const next = item?.values[item.values.indexOf(value) + step];
  if (next) pick(next);
}

export function backToEntry() {
  if (item && !list.staysOnItem) goTo(entry);
}

export function edit() {
  if (item && value) card.openEditor(value, selectedWords());
}

export function skip() {
  if (!item) return;
  if (!list.isAudit) return advance();
  return isOnEntry() && value ? judge("unsure") : goTo(entry);
}

// A correction waits for the schema's check. The rest is saved while the next item is shown.
export async function judge(action, text = "") {
  if (!item) return;
  if (!value) return action === "accept" && entry.doubt && dismiss();
  const judged = value, within = item, done = { entry, named: value, list };
  const { partition, id } = item, { index, field } = value, isDraw = list.isAudit && isOnEntry();
  const sent = api.post("verdict", {
    partition, id, index, field, action, text, shown: value.value, audit_of: isDraw ? list.field : null,
  });
  if (action === "correct") {
    item = null;
    const failure = await sent.then(() => null, error => error);
    if (entry === done.entry) item = within;
    if (failure) return refuse(done, failure, text);
    Object.assign(judged, valueFor(judged, (await sent).item));
  } else {
    const kind = action === "accept" && judged.said !== judged.value ? judged.verdict?.kind ?? action : action;
    Object.assign(judged, { verdict: { kind }, value: action === "absent" ? null : judged.value });
  }
  const isAnswered = one => one.id === id && !one.done && !isUnmatched(one) && names(one, judged);
  done.marked = list.staysOnItem ? [] : list.isAudit ? [entry].filter(() => isDraw) : list.entries.filter(isAnswered);
  record(done, judged.verdict.kind, sent, `${card.VERDICTS[judged.verdict.kind]}: ${field}`);
  sent.then(({ item: fresh }) => refresh(fresh), () => {});
  if (entry !== done.entry) return;
  if (list.staysOnItem) pick(item.values[item.values.indexOf(judged) + 1] ?? judged);
  else if (isOnEntry()) advance();
  else pick(judged);
}

function dismiss() {
  const { partition, id, doubt } = entry;
  record({ entry, named: entry, list, marked: [entry] }, "accept", api.post("dismiss", { partition, id, doubt }), "Dismissed");
  advance();
}

function record(done, kind, sent, words) {
  for (const one of done.marked) one.done = kind;
  done.token = sent.then(({ token }) => token);
  history.push(done);
  say(words);
  drawList();
  done.token.then(() => done.list.describe().catch(fail), error => {
    if (history.includes(done)) history.splice(history.indexOf(done), 1);
    for (const one of done.marked) one.done = null;
    refuse(done, error);
  });
}

// The server's word on an item replaces what was assumed, unless more verdicts are on their way.
async function refresh(fresh) {
  await api.saved();
  if (api.isSaving()) return;
  api.keepItem(fresh);
  if (item?.id !== fresh.id || card.isEditing()) return;
  item = fresh;
  pick(value && valueFor(value, fresh));
}

async function revisit(done) {
  api.forgetItem(done.entry);
  if (list === done.list) await goTo(done.entry, done.named);
}

async function refuse(done, error, typed) {
  await revisit(done);
  say(`Not saved: ${done.named.field ?? "that"}`, true);
  if (typed != null && item && value) card.openEditor(value, typed);
  if (list === done.list) card.showProblem(error.message);
  else fail(error);
}

async function takeBack(done) {
  const { partition, id } = done.entry;
  item = null;
  try {
    await api.post("undo", Promise.resolve(done.token).then(token => ({ partition, token })));
    const reopened = done.list.entries.filter(one => one.id === id && names(one, done.named));
    for (const one of [...done.marked, ...reopened]) one.done = null;
    say(`Undone: ${done.named.field ?? "the dismissal"}`);
  } catch (error) {
    fail(error);
  }
  await api.saved();
  api.forgetItem(done.entry);
  await (list === done.list ? goTo(done.entry, done.named) : openList(document.body.dataset.mode));
  list.describe().catch(fail);
}

export function undo() {
  if (history.length) takeBack(history.pop());
}
