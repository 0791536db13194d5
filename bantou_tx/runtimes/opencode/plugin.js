// OpenCode loads this. Over ACP it tells nothing of a request's tokens, a retry or an error's
// status, so this sends those as notifications of our own.

const tell = (what, params) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: `_bantou/${what}`, params })}\n`);

export const Bantou = async () => {
  const models = new Map();
  return {
    config: async (config) => {
      const { instructions = [], skills = [], model } = JSON.parse(process.env.BANTOU_PROJECT ?? "{}");
      config.instructions = [...instructions, ...(config.instructions ?? [])];
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), ...skills] };
      config.model = model || config.model;
      tell("config", { model: config.model });
    },
    // Commands keep their own home, though OpenCode is led to the user's login.
    "shell.env": async (_, { env }) => {
      if (process.env.BANTOU_DATA_HOME) {
        env.XDG_DATA_HOME = process.env.BANTOU_DATA_HOME;
      }
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, status, error } = properties ?? {};
      if (type === "message.updated" && info.role === "assistant") {
        models.set(info.sessionID, `${info.providerID}/${info.modelID}`);
      } else if (type === "message.part.updated" && part.type === "step-start") {
        tell("request", { model: models.get(part.sessionID) });
      } else if (type === "message.part.updated" && part.type === "step-finish") {
        tell("usage", { model: models.get(part.sessionID), tokens: part.tokens, cost: part.cost });
      } else if (type === "session.status" && status.type === "retry") {
        tell("retry", { message: status.message, at: status.next, wait: status.next - Date.now() });
      } else if (type === "session.error" && error) {
        tell("error", { name: error.name, status: error.data?.statusCode });
      } else if (type === "session.compacted") {
        tell("compacted", {});
      }
    },
  };
};
