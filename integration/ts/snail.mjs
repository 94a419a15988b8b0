// What scenarios share: the rig that the Go test set up, and clients of the snail under test.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const rig = JSON.parse(process.argv[2]);
export const { project, data, twin, args } = rig;
export { assert };

const inherited = Object.fromEntries(rig.env.map((pair) => pair.split(/=(.*)/s, 2)));

// cli runs snail in the project, and returns its JSON: the result, or {error}.
export const cli = (...words) => new Promise((done) => {
  execFile(rig.binary, [...words, "--json"], { cwd: project, env: inherited }, (_, stdout) => done(JSON.parse(stdout)));
});

// stdio starts `snail mcp FLAGS` in the project. env adds to the rig's variables; sessionless picks the 2026 protocol.
export function stdio({ flags = [], env = {}, ...options } = {}) {
  const server = { command: rig.binary, args: ["mcp", ...flags], cwd: project, env: { ...inherited, ...env } };
  return connect(new StdioClientTransport(server), options);
}

// http connects to a running `snail mcp --http`.
export function http(url, key, { headers = {}, ...options } = {}) {
  const requestInit = { headers: { Authorization: `Bearer ${key}`, ...headers } };
  return connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }), options);
}

const toolName = (tool) => (["run_tools", "run_program", "find_tool"].includes(tool) ? tool : `blender_${tool}`);

// steps makes the parameters of run_tools from [command, params] pairs.
export const steps = (...pairs) => ({ steps: pairs.map(([command, params = {}]) => ({ command, params })) });

// A scenario ends once it has closed its clients.
async function connect(transport, { sessionless = false }) {
  const mode = sessionless ? { pin: "2026-07-28" } : "legacy";
  const client = new Client({ name: "scenario", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(transport);
  const raw = (tool, params = {}, options = {}) => client.callTool({ name: toolName(tool), arguments: params }, options);
  const body = (result) => result.structuredContent ?? JSON.parse(result.content.find((part) => part.type === "text").text);
  return {
    client,
    transport,
    // raw returns a tool's whole result. Tools are named without "blender_".
    raw,
    // call returns the data of a call that must succeed.
    async call(tool, params, options) {
      const result = await raw(tool, params, options);
      assert.ok(!result.isError, `${tool}: ${JSON.stringify(result.content)}`);
      return body(result);
    },
    // fail returns the error of a call that must fail with this type and a hint.
    async fail(type, tool, params) {
      const result = await raw(tool, params);
      assert.ok(result.isError, `${tool} succeeded`);
      const { error } = body(result);
      assert.equal(error.type, type, JSON.stringify(error));
      assert.ok(error.hint);
      return error;
    },
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
    close: () => client.close(),
  };
}
