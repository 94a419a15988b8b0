// Runs a caller's code with blender, input and log in reach, and returns how it ended as JSON.
(function (code, inputJSON) {
  const { stringify, parse } = JSON;
  const blender = new Proxy({}, {
    get: (_, name) => (params) => {
      const reply = parse(hostCall(String(name), stringify(params ?? {})));
      if (reply.error) throw Object.assign(new Error(reply.error.message), reply.error);
      return reply.result;
    },
  });
  const log = (...parts) => hostLog(parts.map((part) => (typeof part === "string" ? part : stringify(part))).join(" "));
  const synchronous = "commands are synchronous: leave out async and await";
  try {
    const program = new Function("blender", "input", "log", "console", code);
    const value = program(blender, parse(inputJSON) ?? {}, log, { log, warn: log, error: log });
    if (value instanceof Promise) throw new TypeError(synchronous);
    return stringify({ value: value ?? null });
  } catch (error) {
    // There was no memory left to make an error with.
    if (error === null || error?.message === "out of memory") return null;
    // new Function puts two lines before the code.
    const line = Number(/<input>:(\d+)/.exec(error?.stack ?? "")?.[1]) - 2;
    const message = (error?.type ? error.message : String(error)) + (line > 0 ? ` (line ${line})` : "");
    const awaited = error instanceof SyntaxError && /\bawait\s/.test(code);
    const hint = error?.hint ?? (awaited ? synchronous : "correct the program; the commands that it had sent stay done");
    return stringify({ error: { type: String(error?.type ?? "ProgramFailed"), message, hint: String(hint) } });
  }
})
