// The text of a laid-out document, sorted by whether a reader sees it. Two runs are joined only where they touch on one
// line in one size. Where they touch but differ in size or height, APART stands between them, and EDGE where only
// an element's edge divides them: a style sheet that the page links to may make a gap there.
() => {
  const APART = "\u241f";
  const EDGE = "\u241e";
  const FOLD = "details, select, [role=tabpanel], [role=region], [aria-labelledby]";
  const FOLD_NAME = /tab(?!le)|pane|accordion|collaps|faq|answer|description|spec(?!ial)|spoiler/i;
  const text = { seen: "", folded: "", hidden: "" };
  let last = null;
  let lastParent = null;

  const isFolded = (element) => {
    for (let it = element; it && it !== document.body; it = it.parentElement) {
      if (it.matches(FOLD) || FOLD_NAME.test(`${it.getAttribute("class")} ${it.id}`)) return true;
    }
    return false;
  };
  const isShown = (element) => {
    while (element.parentElement && getComputedStyle(element).display === "contents") element = element.parentElement;
    return element.checkVisibility({ visibilityProperty: true });
  };
  const note = (element, words) => {
    text[isShown(element) ? "seen" : isFolded(element) ? "folded" : "hidden"] += ` ${words} `;
  };

  const readText = (node, parent) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    const boxes = range.getClientRects();
    if (!boxes.length || !isShown(parent)) {
      text[isFolded(parent) ? "folded" : "hidden"] += ` ${node.data}`;
      return;
    }
    const box = boxes[0];
    const touches = last && Math.abs(box.left - last.right) < 1.5 && box.top < last.bottom && last.top < box.bottom;
    const alike = touches && Math.abs(box.top - last.top) < 1.5 && Math.abs(box.bottom - last.bottom) < 1.5;
    text.seen += (alike ? (parent === lastParent ? "" : EDGE) : touches ? APART : " ") + node.data;
    [last, lastParent] = [boxes[boxes.length - 1], parent];
  };

  const readElement = (element) => {
    if (element.matches("script, style, head")) return;
    if (element.matches("img[alt]")) note(element, element.alt);
    if (element.matches("input:not([type=hidden]), textarea")) note(element, element.value);
    if (element.matches("ol")) note(element, [...element.children].map((_, n) => element.start + n).join(" "));
    // An icon's label is seen by pointing at it.
    const label = element.getAttribute("aria-label") || element.getAttribute("title");
    if (label && !element.innerText?.trim()) note(element, label);
    if (element.matches("svg") && element.querySelector("title")) note(element, element.textContent);
    for (const child of [...(element.shadowRoot?.childNodes ?? []), ...element.childNodes]) {
      if (child.nodeType === Node.TEXT_NODE) readText(child, element);
      else if (child.nodeType === Node.ELEMENT_NODE) readElement(child);
    }
  };

  document.getAnimations().forEach((animation) => animation.cancel()); // Some pages fade in.
  readElement(document.documentElement);
  return text;
}
