// The pane with the page: its text with each quote marked, or its picture with each box.

import { loadImage, loadText } from "./api.js";
import { $, element, placeName, reveal } from "./dom.js";

const MARGIN = 90; // characters round a quote
let wantsText = false, zoomed = false, shown = null;

const pageOf = (item, value) => item.pages.find(page => page.page === value?.page) ?? item.pages[0];
const showsImage = item => item.has_image && !(wantsText && item.has_text);

export function prefetch(item, value) {
  const { page } = pageOf(item, value);
  if (item.has_text) loadText(item, page);
  if (showsImage(item)) loadImage(item, page);
}

// The server counts characters, and JavaScript counts halves of some.
function slicer(text) {
  const letters = /[\ud800-\udfff]/.test(text) ? Array.from(text) : null;
  return (start, end) => letters ? letters.slice(start, end).join("") : text.slice(start, end);
}

function marksOn(page, { item, value }, has) {
  return item.values.filter(one => one[has] != null && one.page === page.page && (one.value != null || one === value));
}

// For a value with no quote: the line that names its field, which is where a person would look first.
function namingLine(text, value) {
  if (!value || value.start != null || value.kind === "list") return [];
  const words = value.field.replace(/\[\d+\]/g, "").split(".").at(-1).match(/[\p{L}\p{N}]+/gu) ?? [];
  const found = words.length && new RegExp(`(?<!\\p{L})${words.join("[ _-]?")}(?!\\p{L}).{0,60}`, "iu").exec(text);
  if (!found) return [];
  const start = Array.from(text.slice(0, found.index)).length;
  return [{ ...value, start, end: start + Array.from(found[0]).length, isHint: true }];
}

function markedText(text, page, view) {
  const cut = slicer(text), [hint] = namingLine(text, view.value), value = hint ?? view.value;
  const marks = [...marksOn(page, view, "start"), ...(hint ? [hint] : [])];
  const clear = one => one === value || !marks.includes(value) || one.end <= value.start || one.start >= value.end;
  const body = element("div", { className: "text", dir: "auto" });
  let at = 0;
  for (const one of marks.filter(clear).sort((first, second) => first.start - second.start)) {
    if (one.start < at) continue;
    const mark = one.isHint
      ? { className: "hint", title: "The page names the field here" }
      : { className: one === value ? "current" : "", title: one.field, onclick: () => selectedWords() || view.pick(one) };
    body.append(cut(at, one.start), element("mark", mark, cut(one.start, one.end)));
    at = one.end;
  }
  body.append(cut(at));
  return body;
}

function boxedImage(image, page, view) {
  const figure = element("figure", { className: zoomed ? "zoomed" : "" }, image);
  // A box on a picture that lies another way than the page that was read would mislead.
  const fits = Math.abs(Math.log(image.naturalWidth / image.naturalHeight * page.height / page.width)) < 0.05;
  for (const one of fits ? marksOn(page, view, "box") : []) {
    const [left, top, right, bottom] = one.box.map((edge, at) => 100 * edge / (at % 2 ? page.height : page.width));
    const box = element("span", { className: one === view.value ? "box current" : "box", title: one.field });
    Object.assign(box.style, { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` });
    box.onclick = () => view.pick(one);
    figure.append(box);
  }
  return figure;
}

function showBar(item, page) {
  const name = placeName(item), isLink = /^https?:\/\//i.test(item.url ?? "");
  const link = { href: item.url, target: "_blank", rel: "noopener noreferrer" };
  $("source-name").replaceChildren(isLink ? element("a", link, name) : name);
  $("source-name").title = `${item.source}\nid ${item.id}`;
  $("pager").hidden = item.pages.length < 2;
  $("page-number").textContent = `${page.page} of ${item.pages.at(-1).page}`;
  $("toggle").hidden = !(item.has_image && item.has_text);
  $("toggle").firstChild.textContent = wantsText ? "Picture" : "Text";
  $("zoom").hidden = !showsImage(item);
  $("zoom").firstChild.textContent = zoomed ? "Fit" : "Zoom";
}

async function showQuote(view) {
  const { item, value } = view;
  $("quote").hidden = true;
  if (value?.start == null) return;
  const cut = slicer(await loadText(item, value.page).catch(() => ""));
  if (shown !== view) return;
  const before = cut(Math.max(value.start - MARGIN, 0), value.start).split("\n").at(-1);
  const after = cut(value.end, value.end + MARGIN).split("\n")[0];
  $("quote").replaceChildren(before, element("mark", { className: "current" }, cut(value.start, value.end)), after);
  $("quote").hidden = false;
}

async function contentOf(view) {
  const { item, page } = view, notes = page.error ? [page.error] : [];
  let body = null;
  try {
    if (showsImage(item)) body = boxedImage(await loadImage(item, page.page), page, view);
  } catch (error) {
    notes.push(error.message);
  }
  try {
    if (!body && item.has_text) body = markedText(await loadText(item, page.page), page, view);
  } catch (error) {
    notes.push(error.message);
  }
  return [...notes.map(note => element("p", { className: "problem" }, note)), body ?? ""];
}

// `pick` is called with a value whose mark is clicked.
export async function showSource(item, value, pick, page = pageOf(item, value)) {
  const isSamePage = shown?.item.id === item.id && shown.page.page === page.page;
  const view = shown = { item, value, pick, page }, sheet = $("sheet");
  showBar(item, page);
  showQuote(view);
  if (!isSamePage) sheet.replaceChildren(); // Never another item's page beside this value.
  const content = await contentOf(view);
  if (shown !== view) return;
  sheet.replaceChildren(...content);
  const current = sheet.querySelector(".current, .hint");
  if (current) reveal(current, sheet, !isSamePage);
}

function again(page = shown.page) {
  return showSource(shown.item, shown.value, shown.pick, page);
}

export function turnPage(step) {
  const pages = shown?.item.pages ?? [], page = pages[pages.findIndex(one => one.page === shown.page.page) + step];
  if (page) again(page);
}

export function toggleText() {
  wantsText = !wantsText;
  if (shown) again();
}

export function toggleZoom() {
  zoomed = !zoomed;
  if (shown) again();
}

export function selectedWords() {
  const selection = getSelection(), node = selection.anchorNode;
  return $("sheet").contains(node) || $("quote").contains(node) ? selection.toString().trim() : "";
}
