// Long content in a card shows its beginning, and says that it does.

import { h } from "./dom.js";

const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) sizes.unobserve(target);
    const frame = target.parentElement;
    frame?.parentElement?.toggleAttribute("data-cut", target.offsetHeight > frame.offsetHeight + 1);
  }
});

export function folded(content, label = "Show all") {
  const onclick = ({ currentTarget: { parentElement: fold } }) => {
    fold.toggleAttribute("data-open", true);
    fold.toggleAttribute("data-cut", false);
  };
  return h(
    ".fold",
    h(".frame", h("div", { oncreate: (element) => sizes.observe(element) }, content)),
    h("button.unfold", { type: "button", onclick }, label),
  );
}
