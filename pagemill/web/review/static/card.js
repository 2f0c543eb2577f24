// The value under review, its editor, and the other values of its item.

import { $, confidenceChip, element, reveal, sentence, withCode } from "./dom.js";

export const VERDICTS = { accept: "Accepted", correct: "Corrected", absent: "Marked absent", unsure: "Not judged" };
const HINTS = {
  number: "A number, such as 12.50 or 12,50.",
  integer: "A whole number.",
  date: "A date, such as 2026-03-24.",
  date_time: "A time with its zone, such as 2026-03-24T09:30:00Z.",
  list: "The whole list, as JSON.",
  object: "The whole object, as JSON.",
};

const fact = (className, ...children) => element("p", { className }, ...children);
const quoted = text => text ? element("b", { dir: "auto" }, text) : element("i", {}, "nothing");
const hasManyRecords = item => item.values.some(value => value.index > 0);

// An audit shows no confidence and no doubt, which would sway the verdict.
export function showCard({ item, value, reason, isAudit, undoVerdict }) {
  $("question").hidden = !item.question;
  $("question").textContent = item.question;
  const record = value && hasManyRecords(item) && !value.shared ? ` · record ${value.index}` : "";
  $("field-name").textContent = value ? value.field + record : "The whole item";
  $("field-name").title = value?.description ?? "";
  $("confidence").replaceChildren(value?.confidence == null || isAudit ? "" : confidenceChip(value.confidence));
  $("value").textContent = value ? value.value ?? "No value" : reason ? sentence(reason) : `No record: ${item.status}`;
  $("value").className = !value ? "words" : value.value == null ? "none" : value.value.length > 60 ? "long" : "";
  $("accept").firstChild.textContent = value ? "Accept" : "Dismiss";
  $("skip").firstChild.textContent = isAudit ? "Can’t tell" : "Skip";
  $("accept").hidden = !value && !reason;
  $("correct").hidden = $("absent").hidden = !value;
  $("facts").replaceChildren(...(value ? factsOn(item, value, isAudit ? null : reason ?? value.doubt, undoVerdict) : []));
  if (!value && item.error) $("facts").append(fact("", item.error));
  closeEditor();
}

function factsOn(item, value, reason, undoVerdict) {
  const { verdict } = value, facts = [];
  if (verdict) {
    const undo = verdict.token && element("button", { className: "link", onclick: undoVerdict }, "Undo");
    const said = value.said === value.value ? [] : ["The model said ", quoted(value.said), ". "];
    facts.push(fact(`judged ${verdict.kind}`, `${VERDICTS[verdict.kind]}${verdict.audit ? " in an audit" : ""}. `, ...said, undo));
  } else if (reason) {
    facts.push(fact("doubt", sentence(reason.replace(/: [\d.]+ is under [\d.]+$/, "")))); // The chip has the figure.
  }
  const isUnplaced = item.has_text && value.start == null && value.value != null && value.kind !== "list";
  if (isUnplaced && !verdict && !reason?.startsWith("not found")) facts.push(fact("", "No quote was found for it."));
  return facts;
}

export function showRecord({ item, value, isAudit, pick }) {
  const pane = $("record"), rows = [], many = hasManyRecords(item);
  let group;
  for (const one of item.values) {
    const heading = !many ? "All values" : one.shared ? "In every record" : `Record ${one.index}`;
    if (heading !== group) rows.push(element("h3", {}, group = heading));
    const state = one.verdict?.kind ?? (one.doubt && !isAudit ? "doubt" : "");
    const text = one.kind === "list" && one.value?.length > 2 ? null : one.value;
    const row = element(
      "button",
      { className: "row", tabIndex: -1, onclick: () => pick(one) },
      element("span", { className: `dot ${state}`, title: VERDICTS[state] ?? one.doubt ?? "" }),
      element("span", { className: "name", title: one.field }, one.field),
      element("span", { className: text == null ? "none" : "" }, text ?? (one.value ? "the whole list" : "–")),
    );
    if (one === value) row.setAttribute("aria-current", "true");
    rows.push(row);
  }
  pane.replaceChildren(...rows);
  const current = pane.querySelector("[aria-current]");
  if (current) reveal(current, pane);
}

export const isEditing = () => !$("editor").hidden;

export function openEditor(value, words) {
  const text = $("text"), offered = [...value.choices, ...(value.earlier ? [value.earlier] : [])];
  const choose = choice => () => { text.value = choice; $("editor").requestSubmit(); };
  $("choices").replaceChildren(...offered.map(one => element("button", { type: "button", onclick: choose(one) }, one)));
  $("hint").textContent = HINTS[value.kind] ?? "";
  $("editor").hidden = false;
  $("value").hidden = $("actions").hidden = true;
  text.value = words || value.earlier || value.value || "";
  fitEditor();
  text.focus({ preventScroll: true });
  text.select();
}

export function fitEditor() {
  $("text").style.height = "auto";
  $("text").style.height = `${$("text").scrollHeight + 4}px`;
}

export function closeEditor() {
  $("text").blur();
  $("editor").hidden = $("problem").hidden = true;
  $("value").hidden = $("actions").hidden = false;
}

export function showProblem(message) {
  $("problem").replaceChildren(...withCode(message));
  $("problem").hidden = false;
}
