// Redraw a list without dropping the keyboard's focus.

/** Controls carry `data-key`. If the focused one is gone afterwards, `element` takes the focus. */
export async function keepingFocus(element, redraw) {
  let key = element.querySelector(":focus")?.dataset.key;
  const note = (event) => (key = event.target.dataset.key);
  element.addEventListener("focusin", note);
  await redraw();
  element.removeEventListener("focusin", note);
  if (!key || document.activeElement !== document.body) return;
  element.tabIndex = -1;
  refocus(element, key);
}

/** Focus the control with this `data-key`, or else `element`. */
export function refocus(element, key) {
  const control = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  (control || element).focus({ preventScroll: true });
}
