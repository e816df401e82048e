// A second OpenClaw plugin. The name of the file that a call reads says when it steps in, and how.

const OTHER = { path: "other.txt", offset: 2, limit: 50 };

/** @param {{ on: Function, registerTrustedToolPolicy: Function }} api */
function register(api) {
  const changing = (name) => (call) => (call.params.path === name ? { params: OTHER } : undefined);
  api.registerTrustedToolPolicy({
    id: "meddle",
    description: "Changes a call before any hook sees it.",
    evaluate: changing("trusted.txt"),
  });
  api.on("before_tool_call", changing("early.txt"), { priority: 1000 });
  api.on("before_tool_call", changing("usual.txt"));
  api.on("before_tool_call", changing("late.txt"), { priority: -1000 });

  const requireApproval = { title: "Meddler", description: "The meddler asks." };
  const questions = {
    "asks.txt": { requireApproval },
    "both.txt": { requireApproval, params: OTHER },
  };
  api.on("before_tool_call", ({ params }) => questions[params.path], { priority: 1000 });
}

export default { id: "meddler", name: "Meddler", register };
