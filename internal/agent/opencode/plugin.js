// Guardrails for OpenCode. guardrailsctl install writes this file, and uninstall removes it.
import { spawn } from "node:child_process"

const guardrailsShim = []

// OpenCode waits for a plugin without limit. This one is above the shim's own longest budget.
const timeLimit = 30_000
const mostRemembered = 1000

// runShim resolves to the reply, and rejects if there is no verdict.
function runShim(payload) {
  return new Promise((resolve, reject) => {
    const text = JSON.stringify(payload)
    const child = spawn(guardrailsShim[0], guardrailsShim.slice(1), { cwd: "/", stdio: ["pipe", "pipe", "ignore"] })
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      reject(new Error("the shim gave no answer in time"))
    }, timeLimit)
    const chunks = []
    child.on("error", (error) => {
      clearTimeout(timer)
      reject(error)
    })
    child.on("close", (code, signal) => {
      clearTimeout(timer)
      if (code === 0) resolve(Buffer.concat(chunks).toString())
      else reject(new Error(`the shim ended with ${signal ?? code}`))
    })
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}) // The exit code says what went wrong.
    child.stdin.end(text)
  }).then((reply) => JSON.parse(reply.trim() || "{}"))
}

function remember(map, key, value) {
  map.delete(key)
  map.set(key, value)
  if (map.size > mostRemembered) map.delete(map.keys().next().value)
  return value
}

const join = (...texts) => texts.filter(Boolean).join("\n\n")

export const Guardrails = async ({ client, directory, worktree }) => {
  const sessions = new Map()
  // What the model is still to read: by the id of a running call, of a failed call, and of a prompt.
  const warnings = new Map()
  const failures = new Map()
  const promptNotes = new Map()
  let servers = []
  // OpenCode doesn't wait for its events to be handled, so the other handlers wait for this.
  let reported = Promise.resolve()

  const session = (id) => remember(sessions, id, sessions.get(id) ?? { usage: {} })

  function rootOf(id) {
    const parent = sessions.get(id)?.parent
    return parent ? rootOf(parent) : id
  }

  // Only the fields that are named here and by the callers leave the process.
  async function send(id, hook, input, output) {
    const known = session(id)
    const usage = known.usage
    known.usage = {}
    const reply = await runShim({ hook, directory, worktree, root: rootOf(id), usage, servers, input, output })
    if (reply.notice) toast(reply.notice)
    return reply
  }

  async function toast(message) {
    try {
      await client.tui.showToast({ body: { message, variant: "warning", duration: 15_000 } })
    } catch {} // There may be no terminal interface.
  }

  // The abort waits for the running call, so that call must not wait for it.
  function halt(id, reason) {
    toast(reason)
    client.session.abort({ path: { id: rootOf(id) } }).catch(() => {})
  }

  // Only a call is stopped by a failure of the guard.
  const report = (...args) => send(...args).catch(() => ({}))

  function enqueue(id, event, use = () => {}) {
    reported = reported.then(() => report(id, "event", { event })).then(use)
  }

  function takeWarning(callID) {
    const warning = warnings.get(callID)
    warnings.delete(callID)
    return warning
  }

  function noteMessage({ sessionID, role, tokens, modelID, summary }) {
    if (role !== "assistant" || summary || !tokens) return
    const used = tokens.input + (tokens.cache?.read ?? 0) + (tokens.cache?.write ?? 0)
    if (used > 0) Object.assign(session(sessionID).usage, { tokens: used, model: modelID })
  }

  function notePart({ type, sessionID, callID, tool, state, text, time }) {
    if (type === "text" && time?.end) Object.assign(session(sessionID), { said: text, error: undefined })
    if (type !== "tool" || state?.status !== "error" || failures.has(callID)) return
    remember(failures, callID, undefined)
    const part = { type, sessionID, callID, tool, state: { status: state.status, input: state.input, error: state.error } }
    enqueue(sessionID, { type: "message.part.updated", properties: { sessionID, part } }, (reply) => {
      remember(failures, callID, join(reply.output ?? state.error, takeWarning(callID), reply.context))
    })
  }

  // OpenCode reads the files that a subagent's prompt names with @, and fires no hook for that.
  async function maskAttachments(sessionID, parts) {
    for (const part of parts.filter(({ type, synthetic }) => type === "text" && synthetic)) {
      const use = { tool: "attachment", sessionID, callID: part.id, args: { part: part.id } }
      const reply = await report(sessionID, "tool.execute.after", use, { output: part.text })
      if (reply.output !== undefined) part.text = join(reply.output, reply.context)
    }
  }

  return {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {})
    },

    event: async ({ event: { type, properties } }) => {
      const sessionID = properties?.sessionID ?? properties?.info?.id
      switch (type) {
        case "session.created":
          session(sessionID).parent = properties.info.parentID
          return enqueue(sessionID, { type, properties: { sessionID } }, (reply) => (session(sessionID).opening = reply.context))
        case "session.updated":
          session(sessionID).parent = properties.info.parentID
          return
        case "session.compacted":
          session(sessionID).usage = {}
          return enqueue(sessionID, { type, properties: { sessionID } }, (reply) => (session(sessionID).opening = reply.context))
        case "session.error":
          // An abort is the person's doing, or ours.
          if (sessionID && properties.error?.name !== "MessageAbortedError") {
            session(sessionID).error = properties.error?.data?.message ?? properties.error?.name
          }
          return
        case "session.idle":
          return enqueue(sessionID, { type, properties: { sessionID, text: session(sessionID).said, error: session(sessionID).error } })
        case "message.updated":
          return noteMessage(properties.info)
        case "message.part.updated":
          return notePart(properties.part)
      }
    },

    // This input also has the provider's key.
    "chat.params": async ({ sessionID, agent, model }) => {
      if (agent !== "title" && agent !== "compaction") session(sessionID).usage.window = model?.limit?.context
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      await reported
      const known = session(sessionID)
      if (known.parent) await maskAttachments(sessionID, parts)
      const texts = parts.filter((part) => part.type === "text").map(({ type, text, synthetic }) => ({ type, text, synthetic }))
      const reply = await report(sessionID, "chat.message", { sessionID }, { message: { id: message.id }, parts: texts })
      const note = join(known.opening, reply.context)
      if (note) remember(promptNotes, message.id, note)
      Object.assign(known, { opening: undefined, said: undefined, error: undefined, active: true })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      await reported
      session(sessionID).said = undefined
      failures.delete(callID)
      const reply = await send(sessionID, "tool.execute.before", { tool, sessionID, callID }, { args }).catch((error) => ({
        decision: "deny",
        reason: `Guardrails could not check this call: ${error.message}. Run guardrailsctl doctor.`,
      }))
      if (reply.halt) halt(sessionID, reply.halt)
      if (reply.decision) throw new Error(join(reply.reason, reply.context))
      if (reply.context) remember(warnings, callID, reply.context)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!result) return
      const { output, content, isError, metadata } = result
      const texts = content?.map?.(({ text, resource }) => ({ text: text ?? resource?.text }))
      const summary = { output, content: texts, isError, metadata: { exit: metadata?.exit, exists: metadata?.exists } }
      const reply = await report(sessionID, "tool.execute.after", { tool, sessionID, callID, args }, summary)
      const known = session(sessionID)
      const note = join(known.opening, takeWarning(callID), reply.context)
      known.opening = undefined
      if (!Array.isArray(content)) {
        if (note || reply.output !== undefined) result.output = join(reply.output ?? output, note)
        return
      }
      reply.content?.forEach(({ text }, i) => {
        if (text) (content[i].resource ?? content[i]).text = text
      })
      if (note) content.push({ type: "text", text: note })
    },

    // No handler can change a failed call or add to a prompt, so that is done in each request to the model.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      await reported
      for (const { info, parts } of messages) {
        parts.forEach((part, i) => {
          const error = part.state?.status === "error" && failures.get(part.callID)
          if (error) parts[i] = { ...part, state: { ...part.state, error } }
        })
        const text = promptNotes.get(info.id)
        if (text && !parts.some((part) => part.text === text)) {
          parts.push({ id: `prt_guardrails_${info.id}`, sessionID: info.sessionID, messageID: info.id, type: "text", synthetic: true, text })
        }
      }
    },

    dispose: async () => {
      for (const [sessionID, { active, parent }] of [...sessions]) {
        if (active && !parent) enqueue(sessionID, { type: "session.ended", properties: { sessionID } })
      }
      await reported
    },
  }
}
