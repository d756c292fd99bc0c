// The page's sections, and the panels beside the photo.

import { set, state } from "../session/state.js";
import { $, $$, update } from "./dom.js";
import { ARROWS } from "./keys.js";

/** `field` names both the state's field and the tabs' data attribute. */
export function wireTabs(field) {
  const tabs = $$(`[data-${field}]`);
  for (const tab of tabs) {
    tab.onclick = () => set({ [field]: tab.dataset[field] });
    tab.onkeydown = (event) => {
      const usable = tabs.filter(({ hidden }) => !hidden);
      const by = ARROWS[event.key]?.[0];
      if (!by) return;
      event.preventDefault();
      const next = usable.at((usable.indexOf(tab) + by) % usable.length);
      next.focus();
      next.click();
    };
  }
  return (chosen = state[field]) => {
    for (const tab of tabs) {
      const selected = tab.dataset[field] === chosen;
      update(tab, { ariaSelected: String(selected), tabIndex: selected ? 0 : -1 });
      update($(`#${tab.getAttribute("aria-controls")}`), { hidden: !selected });
    }
  };
}
