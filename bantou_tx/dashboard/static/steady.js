// A click must reach what it was aimed at. So cards keep their places under the pointer, and one
// that has just come or moved takes no click until it could have been read.

import { h } from "./dom.js";

const SETTLE_MS = 1200;
const AFTER_TOUCH_MS = 4000;
/** By card: where it ends on the page, and the timer that lets it be clicked again. */
const places = new Map();

function disarm(card, isDisarmed) {
  for (const button of card.querySelectorAll(":is(.actions, form) button")) {
    button.ariaDisabled = isDisarmed ? "true" : null;
  }
}

function noticeMoves() {
  for (const [card, place] of places) {
    if (!card.isConnected) {
      places.delete(card);
      continue;
    }
    const bottom = card.getBoundingClientRect().bottom + scrollY;
    if (Math.abs(bottom - place.bottom) < 4) continue;
    clearTimeout(place.timer);
    disarm(card, true);
    Object.assign(place, { bottom, timer: setTimeout(disarm, SETTLE_MS, card, false) });
  }
}

const main = document.getElementById("view");
new MutationObserver(noticeMoves).observe(main, { childList: true, subtree: true });
new ResizeObserver(noticeMoves).observe(main);

/** A card's `oncreate`. The keyboard is let through, since focus does not pass to the next card. */
export function guard(card) {
  places.set(card, { bottom: Infinity });
  const refuse = (event) => {
    if (!(event.detail && event.target.closest("[aria-disabled]"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  card.addEventListener("click", refuse, { capture: true });
}

/** Gives the function that draws keyed cards. Down to the one under the pointer, none moves. */
export function steadyList(redraw) {
  let element, release;
  let keys = [];
  let held = 0;

  function hold({ clientY }) {
    clearTimeout(release);
    const nodes = [...element.children];
    const index = nodes.findIndex((node) => node.getBoundingClientRect().bottom >= clientY);
    // What "Show more" brings belongs above it.
    held = nodes[index]?.matches(".more") ? index : index + 1;
  }

  function letGo() {
    held = 0;
    redraw();
  }

  const props = {
    oncreate: (created) => (element = created),
    onpointermove: hold,
    onpointerdown: hold,
    onpointerleave({ pointerType }) {
      clearTimeout(release);
      release = setTimeout(letGo, pointerType === "mouse" ? 300 : AFTER_TOUCH_MS);
    },
  };

  function gap(key, index) {
    const style = { height: `${element.children[index].getBoundingClientRect().height}px` };
    return h(".gap", { key, style }, "This has been dealt with.");
  }

  return (cards) => {
    const byKey = new Map(cards.map((card) => [card.props.key, card]));
    keys = [...new Set([...keys.slice(0, held), ...byKey.keys()])];
    // With nothing below it, a card that leaves moves no other.
    keys.length = keys.findLastIndex((key) => byKey.has(key)) + 1;
    held = Math.min(held, keys.length);
    const drawn = keys.map((key, index) => byKey.get(key) ?? gap(key, index));
    return drawn.length > 0 && h(".needs", props, drawn);
  };
}
