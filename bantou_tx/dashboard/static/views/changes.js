// The pane of an agent's page that shows what it has changed, or a cap has yet to push.

import { h } from "../dom.js";
import { FileList } from "../files.js";
import { isCap } from "../format.js";
import { empty, meta, section } from "../parts.js";
import { call } from "../socket.js";

export function changes(page, agent) {
  const lists = new Map();

  /** The worktree is the branch with no name. */
  async function load(branch = "") {
    const listing = await call("agent.files", { agent, branch });
    const read = (path, offset) => call("agent.diff", { agent, branch, path, offset });
    if (lists.get(branch)?.listing.count) await lists.get(branch).refresh(listing);
    else lists.set(branch, new FileList(listing, read, page.redraw));
    const found = listing.count ? [[branch, lists.get(branch)]] : [];
    for (const other of listing.branches ?? []) found.push(...(await load(other)));
    return found;
  }

  const own = isCap(agent) ? "In its checkout, and not pushed" : "Since it branched";
  const part = ([branch, files]) =>
    branch
      ? section(`On the branch ${branch}, and not pushed`, null, files.draw())
      : [meta(own), files.draw()];
  return {
    load: () => load(),
    draw: (found) => (found.length ? found.map(part) : empty("No changes", advice(agent))),
    // Each look runs git, so it is not repeated for every tool or message.
    overrides: { follows: /^(turn|hold|clock)\./ },
  };
}

function advice(agent) {
  if (isCap(agent)) return "Kick it with a repository, and all that it has yet to push shows here.";
  const rest = " in the config, all that an agent changes in its worktree shows here.";
  return ["With ", h("code", "gitRoot"), rest];
}
