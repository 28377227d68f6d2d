// An editor made of the official client: node editor.js SCENARIO HEDDLE [FLAG...]
// Each line that Heddle writes must also fit the protocol's JSON Schema.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";

const [scenario, heddle, ...flags] = process.argv.slice(2);
const cwd = process.cwd();
const run = (...args) => execFileSync(heddle, args, { encoding: "utf8" });

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ $id: "acp", $defs: schema.$defs });

function conforms(method, suffix, value) {
  const name = Object.keys(schema.$defs).find((n) => schema.$defs[n]["x-method"] === method && suffix.test(n));
  assert(ajv.validate(`acp#/$defs/${name}`, value), `${method}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
}

// editor starts heddle acp, does work with it, and hangs up.
async function editor(work) {
  const child = spawn(heddle, ["acp", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  const methods = new Map();
  createInterface({ input: child.stdout }).on("line", (line) => {
    const m = JSON.parse(line);
    if (m.method) conforms(m.method, /(Request|Notification)$/, m.params);
    else if (!m.error) conforms(methods.get(m.id), /Response$/, m.result);
  });
  // The client closes its input when it is done, and the lines after that are to be checked too.
  const copy = new PassThrough();
  child.stdout.on("data", (data) => copy.destroyed || copy.write(data)).on("end", () => copy.end());
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(copy));
  const noting = new TransformStream({
    transform(m, next) {
      if (m.method) methods.set(m.id, m.method);
      next.enqueue(m);
    },
  });
  noting.readable.pipeTo(stream.writable).catch(() => {});

  let changed = () => {};
  const e = {
    updates: [],
    of: (kind) => e.updates.filter((u) => u.sessionUpdate === kind),
    text: (kind = "agent_message_chunk") => e.of(kind).map((u) => u.content.text).join(""),
    async until(holds) {
      while (!holds()) await new Promise((resolve) => (changed = resolve));
    },
  };
  await acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => {
      e.updates.push(params.update);
      changed();
    })
    .onRequest("session/request_permission", (request) => e.permit(request))
    .onRequest("elicitation/create", () => ({ action: "accept", content: { choice: "blue" } }))
    .connectWith({ readable: stream.readable, writable: noting.writable }, async (agent) => {
      const hello = await agent.request("initialize", {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: { elicitation: { form: {} } },
      });
      assert.equal(hello.protocolVersion, acp.PROTOCOL_VERSION);
      e.agent = agent;
      e.create = async () => (e.sessionId = (await agent.request("session/new", { cwd, mcpServers: [] })).sessionId);
      e.prompt = async (text) => (await agent.request("session/prompt", { sessionId: e.sessionId, prompt: [{ type: "text", text }] })).stopReason;
      await work(e);
    });
  child.stdin.end();
  assert.deepEqual(await once(child, "close"), [0, null]);
  return e;
}

const scenarios = {
  async day() {
    const first = await editor(async (e) => {
      const sessionId = await e.create();
      await e.agent.request("session/set_mode", { sessionId, modeId: "ask" });
      e.permit = async ({ params, signal }) => {
        if (params.toolCall.kind === "edit") {
          assert.equal(params.toolCall.content[1].newText, "# Ours\n");
          return { outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId } };
        }
        const [question] = JSON.parse(run("sessions", "questions", sessionId, "--json"));
        run("sessions", "answer", sessionId, String(question.id), "--allow");
        if (!signal.aborted) await once(signal, "abort");
        return { outcome: { outcome: "cancelled" } };
      };
      assert.equal(await e.prompt("Rename it"), "end_turn");
      assert.equal(readFileSync("README.md", "utf8"), "# Ours\n");
      assert.equal(e.text(), "Renamed.");
      assert.equal(e.of("plan")[0].entries[0].content, "Rename it");
      assert.deepEqual(e.of("tool_call").map((u) => u.kind), ["think", "other", "edit", "execute"]);
      assert.equal(e.of("tool_call_update").filter((u) => u.status === "completed").length, 4);
      assert(e.of("usage_update").length > 0);
      assert.match(run("sessions", "show", sessionId), /blue[^]*Renamed\./);

      const second = e.prompt("Talk");
      await e.until(() => e.text().includes("word"));
      await e.agent.notify("session/cancel", { sessionId });
      assert.equal(await second, "cancelled");
    });
    await editor(async (e) => {
      const { sessions } = await e.agent.request("session/list", { cwd });
      assert.deepEqual(sessions.map((s) => [s.sessionId, s.title]), [[first.sessionId, "Rename it"]]);
      const loaded = await e.agent.request("session/load", { sessionId: first.sessionId, cwd, mcpServers: [] });
      assert.equal(loaded.modes.currentModeId, "ask");
      assert.match(e.text("user_message_chunk"), /^Rename it\s*Talk$/);
      assert.equal(e.text("agent_thought_chunk"), first.text("agent_thought_chunk"));
      assert.deepEqual(e.of("tool_call").map((u) => u.status), Array(4).fill("completed"));
      await e.agent.request("session/close", { sessionId: first.sessionId });
    });
  },

  killed: () =>
    editor(async (e) => {
      await e.create();
      const turn = e.prompt("Talk");
      await e.until(() => e.text().includes("word"));
      process.kill(JSON.parse(run("daemon", "status", "--json")).pid, "SIGKILL");
      assert.equal(await turn, "end_turn");
      assert.match(e.text(), /^word[^]*is void[^]*\n\nAll over again\.$/);
    }),

  stopped: () =>
    editor(async (e) => {
      await e.create();
      const turn = e.prompt("Talk");
      await e.until(() => e.text().includes("word"));
      run("daemon", "stop");
      await assert.rejects(turn, /the daemon was stopped/);
      assert.equal(await e.prompt("Go on"), "end_turn");
      assert.match(e.text(), /All over again\.$/);
    }),

  empty: () =>
    editor(async (e) => {
      await e.create();
      run("daemon", "stop");
      await assert.rejects(e.prompt("Talk"), /was not kept; start a new one/);
      await e.create();
    }),
};

await scenarios[scenario]();
console.log("passed");
