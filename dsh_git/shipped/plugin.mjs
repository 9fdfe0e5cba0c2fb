// dsh-git's plugin for DSH. It decides nothing: it passes events to a Python worker, and does for the
// worker what only code inside the host can do. Nothing here may throw into the host.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { appendFileSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

export const name = 'dsh-git'
export const inject = ['tools']

const beside = (file) => new URL(file, import.meta.url)
const attempt = (work) => {
  try {
    return work()
  } catch {
    return undefined
  }
}
// As the worker reports a failure: `error` is for the model, and `reason` for dsh-git's catalogue to word.
const failure = (code, detail) => ({
  error: `dsh-git is not available (${code})`,
  reason: { code, values: { detail: String(detail ?? '') } },
})

// One JSON object a line, both ways. A working worker says so, so only silence counts as a hang.
class Worker {
  #child
  #waiting = new Map()
  #serial = 0
  #restingUntil = 0

  constructor(settings, services, ...options) {
    this.options = options
    this.settings = settings
    this.services = services
  }

  #start() {
    const [file, ...args] = this.settings.command
    const child = spawn(file, [...args, ...this.options], { stdio: ['pipe', 'pipe', 'inherit'], windowsHide: true })
    child.on('error', (error) => this.#fail(child, 'worker-not-started', error.code))
    child.on('close', (code, signal) => this.#fail(child, 'worker-exited', code ?? signal))
    child.stdin.on('error', () => {})
    createInterface({ input: child.stdout }).on('line', (line) => attempt(() => this.#receive(child, JSON.parse(line))))
    return child
  }

  #fail(child, code, detail) {
    if (this.#child !== child) return
    this.#child = undefined
    child.kill('SIGKILL')
    for (const { settle } of [...this.#waiting.values()]) settle(failure(code, detail))
  }

  #receive(child, message) {
    for (const { timer } of this.#waiting.values()) timer.refresh()
    if (message.ask === undefined) return this.#waiting.get(message.id)?.settle(message)
    Promise.resolve()
      .then(() => this.services[message.op](message))
      .catch((error) => ({ error: String(error?.message ?? error) }))
      .then((answer) => child.stdin.write(JSON.stringify({ ...answer, answers: message.ask }) + '\n'))
      .catch(() => {})
  }

  // Always resolves.
  ask(request, silenceMs = this.settings.silenceMs) {
    if (Date.now() < this.#restingUntil) return Promise.resolve(failure('worker-resting'))
    return new Promise((resolve) => {
      const child = (this.#child ??= this.#start())
      const id = ++this.#serial
      const line = JSON.stringify({ id, ...request }) + '\n'
      const timer = setTimeout(() => {
        this.#restingUntil = Date.now() + this.settings.restMs
        this.#fail(child, 'worker-hung')
      }, silenceMs)
      const settle = (reply) => {
        clearTimeout(timer)
        this.#waiting.delete(id)
        resolve(reply)
      }
      this.#waiting.set(id, { timer, settle })
      child.stdin.write(line)
    }).catch((error) => failure('worker-not-asked', error?.code ?? error?.name))
  }

  stop() {
    this.#child?.stdin.end()
  }
}

// The web host keeps no handle to the agents that it opens, so we keep them, to be able to close one.
function keepHandles(ctx, handles) {
  const agents = Object.getPrototypeOf(ctx.agents)
  for (const method of ['create', 'resume']) {
    const original = agents[method]
    agents[method] = function (...args) {
      const opening = original.apply(this, args)
      Promise.resolve(opening).then((handle) => handles.set(handle.agent.id, handle)).catch(() => {})
      return opening
    }
    ctx.effect(() => () => { agents[method] = original })
  }
  ctx.on('agent/disposed', ({ agent }) => { handles.delete(agent.id) })
}

// DSH 0.1.5 can archive a session, and has no method for the reverse.
function unarchive(registry, session) {
  if (registry.unarchiveSession) return registry.unarchiveSession(session)
  return registry.enqueueOperation(() => {
    const state = registry.requireState()
    return registry.setState({ ...state, archivedSessionIds: state.archivedSessionIds.filter((id) => id !== session) })
  })
}

const COMMANDS = {
  save: { description: 'Redact this session and write its export to the project', hint: '[session]' },
  load: { description: "Load the project's new exports, or a named one", hint: '[export]' },
  rewind: { description: 'Go back to the end of a turn, with the files as they were', hint: '[turn]' },
}

// The sidebar takes a title from this cache alone.
async function cacheTitle(ctx, session) {
  const log = await ctx.get('sessionQuery').readSession(session)
  await ctx.get('sessionProjectionCache').coldSnapshot(log.session, log.inheritedEventCount, log.events)
}

const MOST_REQUEST_BYTES = 8 << 20
const PAGE_SILENCE_MS = 600_000

// Our page, behind DSH's own sign-in. Its worker is not the one that tracks, so no call waits for a page.
function servePages(web, settings, page) {
  const worker = new Worker({ ...settings, restMs: 0 }, {}, '--pages')

  async function answer(request, response) {
    // DSH does not guard a plugin's route. This checks its cookie, Host and Origin.
    const refusal = web.connection.requestRejection(request)
    if (refusal) return response.writeHead(refusal).end()
    const [, language, base] = /\bdsh-git-page=(\w\w)((?:\/[\w~%-][\w.~%-]*)+)/.exec(request.headers.cookie) ?? []
    page.language = language === 'zh' ? 'zh' : 'en'
    const url = request.url.slice('/dsh-git'.length) || '/'
    if (url === '/language') return response.writeHead(204).end()
    const chunks = []
    let size = 0
    for await (const chunk of request) {
      size += chunk.length
      if (size > MOST_REQUEST_BYTES) return response.writeHead(413).end()
      chunks.push(chunk)
    }
    const headers = { 'content-type': request.headers['content-type'] ?? '', 'accept-language': page.language }
    const body = Buffer.concat(chunks).toString('base64')
    const ask = () => worker.ask({ method: request.method, base: base ?? '/dsh-git', url, headers, body }, PAGE_SILENCE_MS)
    let reply = await ask()
    // A worker ends when dsh-git is upgraded under it.
    if (reply.error && request.method === 'GET') reply = await ask()
    if (reply.error) throw new Error(reply.error)
    response.writeHead(reply.status, reply.headers).end(Buffer.from(reply.body, 'base64'))
  }

  function handler(request, response) {
    const fail = () => response.writeHead(503, { 'content-type': 'text/plain' }).end('dsh-git is not available')
    return answer(request, response).catch(() => attempt(fail))
  }
  web.effect(() => web.webServer.register({ kind: 'prefix', path: '/dsh-git', handler }))
  web.effect(() => () => worker.stop())
}

function hostServices(ctx, handles) {
  const withSidebar = (change) => async (request) => {
    const registry = ctx.get('workspaceRegistry')
    if (!registry) return { done: false }
    await change(registry, request)
    return { done: true }
  }
  return {
    announce: withSidebar(async (registry, { session, title }) => {
      await cacheTitle(ctx, session).catch(() => {})
      const { items } = await ctx.get('sessionController').list({}, AbortSignal.timeout(15000))
      const row = items.find((item) => item.sessionId === session)
      if (!row) throw new Error('it does not list that session')
      await (await registry.create(row.cwd)).attachSession(session)
      const projections = { kind: 'cached', asOfSeq: 0, ...row.projections, values: { title, ...row.projections?.values } }
      ctx.emit('api-session/added', title ? { ...row, projections } : row)
    }),
    archive: withSidebar((registry, { session }) => registry.archiveSession(session)),
    unarchive: withSidebar((registry, { session }) => unarchive(registry, session)),
    withdraw: withSidebar(async (registry, { session }) => {
      for (const workspace of registry.list()) await workspace.detachSession(session)
      await unarchive(registry, session)
      await registry.unpinSession?.(session)
      ctx.emit('api-session/removed', session)
    }),
    async release({ sessions }) {
      for (const session of sessions.filter((id) => handles.has(id))) {
        await ctx.get('workspaceRegistry')?.stopSessionActivity?.(session)
        await handles.get(session)?.dispose()
      }
      return { loaded: sessions.filter((id) => ctx.get('sessions')?.get(id)) }
    },
    environment: () => ({ variables: { ...process.env } }),
    'set-environment'({ variables }) {
      for (const [key, value] of Object.entries(variables)) {
        if (value === null) delete process.env[key]
        else process.env[key] = value
      }
      return {}
    },
  }
}

export function apply(ctx) {
  const settings = attempt(() => JSON.parse(readFileSync(beside('plugin.json'), 'utf8')))
  if (!settings) return
  const handles = new Map()
  const turns = new Map()
  const running = new Map()
  const page = { language: 'en' }
  const worker = new Worker(settings, hostServices(ctx, handles))

  function who(agent) {
    const session = agent?.session
    let root = session?.header
    while (root?.origin === 'subagent') {
      root = attempt(() => ctx.get('sessions').get(root.parentSession).header) ?? { id: root.parentSession }
    }
    return {
      agent: session?.header?.id,
      session: root?.id,
      turn: turns.get(root?.id),
      home: root?.cwd ?? session?.header?.cwd,
      cwd: attempt(() => ctx.get('workingDirectory').get(session)) ?? session?.header?.cwd,
      mode: attempt(() => ctx.get('sandboxPolicy').resolve({ session }).mode),
    }
  }
  const mark = ({ agent, callId }) => `${agent.session.header.id} ${callId}`
  const about = (exec) => ({ ...who(exec.agent), tool: exec.name, call: exec.callId, args: exec.arguments })

  async function track(op, facts) {
    const { reason } = await worker.ask({ op, ...facts, environment: process.env })
    if (!reason) return
    const gap = { version: 1, session: facts.session, cwd: facts.cwd, turn: facts.turn, tool: facts.tool, reason }
    attempt(() => appendFileSync(beside('gaps.jsonl'), JSON.stringify(gap) + '\n', { mode: 0o600 }))
  }

  ctx.on('session/event', (session, event) => {
    if (event.type === 'turn/start') turns.set(session.header.id, event.data.turn)
  })

  ctx.on('tools/execute', async (exec, next) => {
    const facts = attempt(() => about(exec))
    if (!facts?.session) return next()
    await track('before', facts)
    running.set(mark(exec), facts)
    let result
    try {
      return (result = await next())
    } finally {
      // What a program prints is evidence of what it wrote.
      const output = attempt(() => result.content.map((block) => block.text ?? '').join('\n').slice(-262144))
      running.delete(mark(exec))
      await track('after', { ...facts, output, succeeded: Boolean(result) && !result.isError })
    }
  })

  // A call does nothing while it waits for a person's approval, so what changes meanwhile is not its work.
  async function pauseTracking(request, next) {
    const facts = attempt(() => running.get(mark(request)))
    if (!facts) return next()
    await track('after', facts)
    try {
      return await next()
    } finally {
      if (running.has(mark(request))) await track('before', facts)
    }
  }
  ctx.on('approval/request', pauseTracking, { prepend: true })

  ctx.inject(['shellEnv'], ({ shellEnv }) => {
    const variables = { DSH_GIT_CALL: { description: 'Tells dsh-git which call a process belongs to.' } }
    const resolve = (exec) => attempt(() => ({ DSH_GIT_CALL: mark(exec) })) ?? {}
    attempt(() => shellEnv.register({ name, variables, resolve }))
  })

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision?.kind === 'reject' || !decision?.messages?.length) return decision
    const { notice } = await worker.ask({ op: 'step', ...attempt(() => who(agent)) })
    if (!notice) return decision
    const content = [{ type: 'text', text: notice }]
    // The wrong spelling for a format corrupts the log, or keeps a later DSH from migrating it.
    const source = agent.session.header.version >= 4 ? { kind: 'plugin:dsh-git' } : { kind: 'plugin', plugin: 'dsh-git' }
    const message = { role: 'user', id: randomUUID(), source, content }
    return { ...decision, messages: [...decision.messages, message] }
  })

  // Registered once the host is up, so that another plugin with these names gets them and still loads.
  let hasTools = false
  ctx.on('agent/created', () => {
    for (const tool of hasTools ? [] : settings.tools) {
      attempt(() =>
        ctx.tools.register({
          ...tool,
          output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
          async execute(_args, exec) {
            await ctx.get('sessions')?.flush(exec.agent.session)
            const reply = await worker.ask({ op: 'tool', ...about(exec) }, settings.toolSilenceMs)
            if (reply.error) throw new Error(reply.error)
            return reply.text
          },
        }),
      )
    }
    hasTools = true
  })

  ctx.inject(['commands'], ({ commands }) => {
    for (const [command, { description, hint }] of Object.entries(COMMANDS)) {
      async function handler({ agent, rawInput }) {
        await ctx.get('sessions')?.flush(agent.session)
        const request = { op: 'command', command, input: rawInput ?? '', language: page.language, ...who(agent) }
        const { kind, text, error } = await worker.ask(request, settings.toolSilenceMs)
        return error ? { kind: 'error', text: error } : { kind, text }
      }
      attempt(() => commands.register({ name: `dsh-${command}`, description, input: { hint }, handler }))
    }
  })

  ctx.inject(['sessionPersistence'], ({ sessionPersistence }) => {
    const log = attempt(() => sessionPersistence.locate({ id: 'any', cwd: process.cwd() }).path)
    if (log) worker.ask({ op: 'store', log }, settings.toolSilenceMs)
  })
  ctx.inject(['agents', 'workspaceRegistry'], (web) => { attempt(() => keepHandles(web, handles)) })
  ctx.inject(['webServer', 'connection'], (web) => { attempt(() => servePages(web, settings, page)) })
  worker.ask({ op: 'start' }, settings.toolSilenceMs)
  ctx.effect(() => () => worker.stop())
}
