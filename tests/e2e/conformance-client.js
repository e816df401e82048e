// The client that the conformance suite runs: a user who adds the scenario's server to Creel, calls
// its tools, and logs in again when Creel says so.
import { BINARY } from "./creel.js";
import { User, open } from "./servers.js";

const MAX_LOGINS = 2;
const SAMPLES = { number: 2, integer: 2, boolean: true, string: "sample" };

const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const user = new User();

const settings = [];
if (scenario === "auth/basic-cimd") {
  settings.push("oauth.client-id=https://conformance-test.local/client-metadata.json");
}
if (context.client_secret) {
  await user.store("client", context.client_secret);
  settings.push(`oauth.client-id=${context.client_id}`, "oauth.client-secret.secret=client");
}
if (scenario.includes("client-credentials")) settings.push("oauth.client-credentials=true");
console.log(await user.add("peer", url, ...settings.flatMap((setting) => ["--config", setting])));

const creel = await open(BINARY, [], user.env, () => ({ action: "accept", content: { confirmed: true } }));
const { tools } = JSON.parse(await user.creel("tools", "--json", "peer/*").catch(() => '{"tools":[]}'));
const sample = ({ name, inputSchema: { properties = {}, required = [] } }) => ({
  name,
  arguments: Object.fromEntries(required.map((key) => [key, SAMPLES[properties[key]?.type]])),
});
for (const call of context.toolCalls ?? tools.map(sample)) {
  for (let logins = 0; ; logins++) {
    const { content } = await creel.client.callTool(call);
    console.log(content);
    if (!content[0]?.text.includes("needs a login") || logins === MAX_LOGINS) break;
    await user.add("peer");
  }
}
for (const { name } of (await creel.client.listPrompts()).prompts) await creel.client.getPrompt({ name });
for (const { uri } of (await creel.client.listResources()).resources) await creel.client.readResource({ uri });
await creel.client.close();
