// The three lists to work through. An entry names a value, or a whole item; `done` is its verdict.

import { get, post, saved } from "./api.js";
import { VERDICTS } from "./card.js";
import { $, confidenceChip, element, number, percent, placeName, reveal } from "./dom.js";

const PAGE = 100, LOW = 10;
const keyOf = entry => entry.doubt ?? `${entry.id} ${entry.index} ${entry.field}`;

function offer(select, options) {
  const chosen = select.value, all = select.options[0];
  const lacking = chosen && !options.some(([name]) => name === chosen) ? [[chosen, chosen]] : [];
  select.replaceChildren(all, ...[...lacking, ...options].map(([name, label]) => new Option(label, name)));
  select.value = chosen;
}

class List {
  entries = [];
  isWhole = false;
  loading = null;

  constructor(choose) {
    Object.assign(this, { choose, field: $("field").value, site: $("site").value, text: $("search").value });
  }

  get open() { return this.entries.filter(entry => !entry.done); }

  after(entry) {
    const rest = this.entries.slice(this.entries.indexOf(entry) + 1);
    return rest.filter(one => !one.done);
  }

  // Fetches more where few are left after this entry.
  fill(entry) {
    if (this.isWhole || this.after(entry).length >= this.low) return;
    return this.loading ??= saved().then(() => this.load()).then(found => {
      const known = new Set(this.entries.map(keyOf)), fresh = found.filter(one => !known.has(keyOf(one)));
      this.entries.push(...fresh);
    }).finally(() => { this.loading = null; });
  }

  draw(current) {
    for (const entry of this.entries) {
      entry.row ??= this.rowOf(entry);
      if (!entry.row.isConnected) $("entries").append(entry.row);
      entry.row.className = entry.done ? `done ${entry.done}` : "";
      entry.row.title = VERDICTS[entry.done] ?? entry.reason ?? "";
      entry.row.ariaCurrent = entry === current ? "true" : null;
    }
    if (current) reveal(current.row, $("drawer"));
  }

  rowOf(entry) {
    const isValue = entry.index != null && entry.field != null;
    const mark = entry.confidence == null ? "" : confidenceChip(entry.confidence);
    const isBack = entry.reason?.startsWith("correction");
    return element(
      "li",
      { onclick: () => this.choose(entry) },
      element("b", {}, isValue ? entry.value ?? "–" : entry.reason ?? placeName(entry)),
      isBack ? element("span", { className: "chip low" }, "came back") : mark || element("span"),
      element("small", {}, isValue ? `${entry.field} · ${placeName(entry)}` : entry.status ?? placeName(entry)),
    );
  }

  async describe() {}
}

class Queue extends List {
  low = LOW;

  async load() {
    const limit = this.open.length + PAGE, found = await get("queue", { field: this.field, site: this.site, limit });
    this.total ??= found.total;
    this.isWhole = found.entries.length < limit && !found.unmade;
    this.unmade = found.unmade;
    this.note = found.unmade
      ? `The evidence of ${number(found.unmade)} more partition(s) is still to be made.`
      : found.waiting ? "A run is unfinished, so some verdicts reach the tables only when it has ended." : "";
    return found.entries;
  }

  draw(current) {
    super.draw(current);
    const open = this.open.length, left = this.total - (this.entries.length - open);
    $("left").textContent = this.total == null ? "" : number(this.isWhole ? open : Math.max(left, open));
  }

  get nothing() {
    if (this.unmade) return ["The evidence is being made", "The queue fills as it is ready. No model is asked."];
    const advice = this.field || this.site ? "Other fields or sites may have more." : "An audit shows how accurate the rest is.";
    return [this.entries.length ? "All done" : "Nothing to review", `No value here is in doubt. ${advice}`];
  }

  async describe() {
    if (this.isDescribed) return;
    this.isDescribed = true;
    const { fields, sites } = await get("choices");
    const options = list => list.map(({ name, doubts }) => [name, `${name} (${number(doubts)})`]);
    if (document.body.dataset.mode !== "queue") return;
    offer($("field"), options(fields));
    offer($("site"), options(sites));
    $("site").hidden = sites.length < 2 && !this.site;
  }
}

class Audit extends List {
  low = 4;
  isAudit = true;
  nothing = ["Nothing left to draw", "Every value here has been audited, or there are none yet."];

  async load() { return (await get("draws", { field: this.field })).entries; }

  draw() {}

  // One request at a time, and one more if a verdict came meanwhile.
  async describe() {
    this.isBehind = true;
    if (this.isAsking) return;
    this.isAsking = true;
    try {
      while (this.isBehind) {
        this.isBehind = false;
        await saved();
        const fields = await get("standing");
        if (document.body.dataset.mode !== "audit") return;
        $("standing").replaceChildren(...fields.map(standingOf));
        const names = [...new Set(fields.map(one => one.field))];
        if (document.activeElement !== $("field")) offer($("field"), names.map(name => [name, name]));
      }
    } finally {
      this.isAsking = false;
    }
  }
}

function standingOf({ field, group, target, labels, right, threshold, labels_needed: needed }) {
  const isShown = threshold != null, goal = target && percent(target);
  const aim = !target ? "" : isShown ? `${goal} is shown` : `${number(needed)} more to show ${goal}`;
  return element(
    "li",
    { className: isShown ? "shown" : "" },
    element("b", {}, group ? `${field} (${group})` : field),
    element("span", {}, labels ? `${number(right)} of ${number(labels)} right` : "no labels"),
    target && element("progress", { value: isShown ? 1 : labels / (labels + needed || 1), ariaLabel: aim }),
    aim && element("small", {}, aim),
  );
}

class Found extends List {
  low = 1;
  staysOnItem = true;

  async load() {
    const { entries } = await get("find", { text: this.text });
    this.isWhole = true;
    this.note = entries.length >= PAGE ? `These are the first ${PAGE}.` : "";
    return entries;
  }

  get nothing() { return ["Nothing found", "Give an id, or a part of an address, a file’s name or a value."]; }
}

export const LISTS = { queue: Queue, audit: Audit, find: Found };
export const applyAudit = () => post("report");
