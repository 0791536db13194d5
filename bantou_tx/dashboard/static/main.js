// Which view each address opens.

import { followDrafts } from "./drafts.js";
import { followNews } from "./news.js";
import { showNotices } from "./notices.js";
import { route } from "./router.js";
import { buildShell } from "./shell.js";
import { connect } from "./socket.js";
import { agent } from "./views/agent.js";
import { agents } from "./views/agents.js";
import { artifact, artifacts } from "./views/artifacts.js";
import { capsule, capsules } from "./views/capsules.js";
import { context } from "./views/context.js";
import { cost } from "./views/cost.js";
import { graph } from "./views/graph.js";
import { hypotheses } from "./views/hypotheses.js";
import { initiatives } from "./views/initiatives.js";
import { message } from "./views/message.js";
import { overview } from "./views/overview.js";
import { peers } from "./views/peers.js";
import { search } from "./views/search.js";
import { skills } from "./views/skills.js";
import { task } from "./views/task.js";
import { tasks } from "./views/tasks.js";
import { timeline } from "./views/timeline.js";
import { turn } from "./views/turn.js";

const listOrOne = (list, one) => (page) => (page.args[0] ? one : list)(page);

const VIEWS = {
  "": overview,
  agents: listOrOne(agents, agent),
  artifacts: listOrOne(artifacts, artifact),
  capsules: listOrOne(capsules, capsule),
  context,
  cost,
  graph,
  hypotheses,
  initiatives,
  messages: message,
  peers,
  search,
  skills,
  tasks: listOrOne(tasks, task),
  timeline,
  turns: turn,
};

connect();
followNews();
followDrafts();
showNotices();
route(VIEWS, buildShell());
