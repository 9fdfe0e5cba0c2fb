// dsh-git's entries and buttons in DSH's web page. Every view is the Python page, in a frame.
// A plain script: a syntax error or a throw at the top level would take DSH's whole page down.
window.__ModuleLoader__.load({
  id: 'dsh-git',
  factory(require) {
    const { createElement: h, useEffect, useRef, useState, useSyncExternalStore } = require('react')

    const WORDS = {
      en: {
        name: 'Session Git',
        changes: 'Changes',
        rewindHere: 'Rewind to here',
        rewindTurn: 'Rewind this turn',
        share: 'Share…',
        private: 'Keep private…',
        delete: 'Delete…',
        open: 'Open',
        working: 'Working…',
        unavailable: 'dsh-git is not answering. If that lasts, run `git dsh install` in your project, then restart DSH.',
        again: 'Try again',
      },
      zh: {
        name: '会话 Git',
        changes: '改动',
        rewindHere: '回退到这里',
        rewindTurn: '回退这一轮',
        share: '分享…',
        private: '设为私密…',
        delete: '删除…',
        open: '打开',
        working: '处理中…',
        unavailable: 'dsh-git 没有响应。如果一直如此，请在项目中运行 `git dsh install`，然后重启 DSH。',
        again: '重试',
      },
    }
    const COMMANDS = ['dsh-save', 'dsh-load', 'dsh-rewind']
    const TOOLS = ['save', 'sessions', 'list', 'show', 'search', 'load'].map((name) => `session_git_${name}`)
    const OPEN_LINE = /^→ (session-[\w-]+)$/
    const ICONS = {
      branch: 'M4.5 5.5v5M4.5 5.5a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5ZM4.5 14a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5ZM11.5 6.5a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5ZM11.5 6.5c0 2.5-7 1.5-7 4',
      rewind: 'M5.5 3 2.5 6l3 3M2.5 6h7a3.75 3.75 0 0 1 0 7.5H6',
      share: 'M8 10V2.5M5 5.2l3-3 3 3M3 9v3.5a1 1 0 0 0 1 1h8a1 1 0 0 0 1-1V9',
      private: 'M4 7h8a1 1 0 0 1 1 1v4.5a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
      delete: 'M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9',
    }
    const STYLE = `
      .dsh-git-frame { display: block; flex: 1; width: 100%; height: 100%; min-height: 0; border: 0; }
      body:has(.dsh-git-frame[data-place=tab]) [data-width-handle] { display: none; } /* They would lie over our buttons. */
      .dsh-git-frame[data-place=settings] { height: calc(min(100vh - 48px, 800px) - 84px); }
      .dsh-git-frame[data-place=dialog] { height: 200px; max-height: 85vh; }
      .dsh-git-dialog { width: min(640px, 92vw); padding: 0; overflow: hidden; pointer-events: auto; border: 0;
        border-radius: 20px; color: var(--dsw-alias-label-primary); background: var(--dsw-alias-bg-layer-2); }
      .dsh-git-dialog[data-wide=true] { width: min(1080px, 92vw); }
      .dsh-git-dialog::backdrop { background: var(--dsw-alias-bg-mask-1, #0005); }
      .dsh-git-note { margin: 0; padding: 24px; font-size: 14px; color: var(--dsw-alias-label-secondary); }
      .dsh-git-action, .dsh-git-item { display: inline-flex; align-items: center; padding: 6px; font: inherit;
        cursor: pointer; color: var(--dsw-alias-label-tertiary); background: none; border: 0; border-radius: 8px; }
      .dsh-git-item { display: flex; gap: 8px; width: 100%; min-height: 32px; padding: 4px 10px; font-size: 13px;
        color: var(--dsw-alias-label-primary); }
      .dsh-git-action:hover, .dsh-git-item:is(:hover, :focus-visible) { background: var(--dsw-alias-interactive-bg-hover); }
      .dsh-git-result { margin: 6px 0; padding: 10px 14px; font-size: 13px; line-height: 21px; white-space: pre-wrap;
        overflow-wrap: anywhere; color: var(--dsw-alias-label-secondary);
        border: 1px solid var(--dsw-alias-border-l2); border-radius: 12px; }
      .dsh-git-result b { display: block; font-weight: 500; color: var(--dsw-alias-label-primary); }
      .dsh-git-result[data-failed=true] { color: var(--dsw-alias-state-error-primary); }
      .dsh-git-result button { display: block; margin: 4px 0; padding: 3px 14px; font: inherit; cursor: pointer;
        color: var(--dsw-alias-label-primary); background: none;
        border: 1px solid var(--dsw-alias-border-l2); border-radius: 16px; }`

    // Relative, since DSH can be served under a path.
    const BASE = new URL('dsh-git', document.baseURI).pathname
    const address = (view, query) => `${BASE}/${view}?${new URLSearchParams(query)}`

    function Icon({ name, size = 16 }) {
      const stroke = { fill: 'none', stroke: 'currentColor', strokeLinecap: 'round', strokeLinejoin: 'round' }
      const box = { width: size, height: size, viewBox: '0 0 16 16', 'aria-hidden': true }
      return h('svg', box, h('path', { d: ICONS[name], strokeWidth: 1.2, ...stroke }))
    }

    // A value that components of several slots share.
    function shared(value) {
      const listeners = new Set()
      const subscribe = (listener) => {
        listeners.add(listener)
        return () => listeners.delete(listener)
      }
      return {
        set(next) {
          value = next
          listeners.forEach((listener) => listener())
        },
        use: () => useSyncExternalStore(subscribe, () => value),
      }
    }

    function currentDirectory(list) {
      const rows = Object.values(list.byId)
      const current = list.byId[list.current] ?? rows.find((row) => row.retainedBy?.mainView > 0)
      return (current ?? rows[0])?.cwd ?? ''
    }

    function mount(ctx) {
      ctx.effect(() => ctx.locale.register('dsh-git', WORDS))
      const t = ctx.locale.bind('dsh-git')
      const language = shared('en')
      const dialog = shared(null)
      const waitingPrompt = shared(null)

      ctx.effect(() => {
        const style = document.head.appendChild(document.createElement('style'))
        style.textContent = STYLE
        return () => style.remove()
      })

      // The host half reads these, and answers slash commands in that language too.
      function followLanguage() {
        const { active } = ctx.locale.getLocale()
        document.cookie = `dsh-git-page=${active.slice(0, 2)}${BASE}; SameSite=Strict`
        fetch(`${BASE}/language`).catch(() => {})
        language.set(active)
      }
      followLanguage()
      ctx.effect(() => ctx.locale.subscribe(followLanguage))

      function openSession(session, prompt) {
        if (prompt) waitingPrompt.set({ session, prompt })
        dialog.set(null)
        if (ctx.uiWorkspace.openSession) ctx.uiWorkspace.openSession(session)
        else ctx.sessions.open(session)
      }

      // `changed` is any value that changes when the frame should look again.
      function Frame({ src, place, changed, onLeave, onOpen }) {
        const frame = useRef()
        const [visit, setVisit] = useState(0)
        const [failedAt, setFailedAt] = useState()
        const key = `${language.use()} ${src} ${visit}`
        const lastChange = useRef({ value: changed, at: 0 })
        const tellOfChange = () => frame.current?.contentWindow?.dispatchEvent(new Event('dsh-git:changed'))
        useEffect(() => {
          if (lastChange.current.value === changed) return
          lastChange.current = { value: changed, at: performance.timeOrigin + performance.now() }
          tellOfChange()
        }, [changed])
        useEffect(() => {
          const listening = new AbortController()
          const on = (name, listener) => frame.current?.addEventListener(`dsh-git:${name}`, listener, listening)
          on('leave', onLeave ?? (() => setVisit((count) => count + 1)))
          on('open', ({ detail }) => {
            openSession(detail.session, detail.prompt)
            onOpen?.()
          })
          return () => listening.abort()
        })
        function onLoad({ target }) {
          if (!target.contentDocument?.documentElement.hasAttribute('data-dsh-git')) return setFailedAt(key)
          // A page that was on its way has missed the news, and may be from before it.
          const isStale = target.contentWindow.performance.timeOrigin < lastChange.current.at
          lastChange.current.at = 0
          if (isStale) tellOfChange()
        }
        if (failedAt === key) {
          const again = h('button', { onClick: () => setVisit((count) => count + 1) }, t('again'))
          return h('p', { className: 'dsh-git-note' }, t('unavailable'), ' ', again)
        }
        return h('iframe', { key, ref: frame, src, onLoad, title: t('name'), className: 'dsh-git-frame', 'data-place': place })
      }

      const useDirectory = ({ useSessions, sessionId }) => useSessions((list) => list.byId[sessionId]?.cwd ?? '')

      function Home({ useSessions, close }) {
        const cwd = useSessions(currentDirectory)
        const changed = useSessions((list) => Object.values(list.byId).map((row) => `${row.running} ${row.title}`).join())
        const src = address('', close ? { cwd, installation: 1 } : { cwd })
        return h(Frame, { src, place: close ? 'settings' : 'panel', changed, onOpen: close })
      }

      function Changes(props) {
        const src = address('changes', { cwd: useDirectory(props), session: props.sessionId })
        const changed = props.useSessions((list) => list.byId[props.sessionId]?.running)
        return h(Frame, { src, place: 'tab', changed })
      }

      function Dialog() {
        const shown = dialog.use()
        const close = () => dialog.set(null)
        if (!shown) return null
        const showModal = (element) => element && !element.open && element.showModal()
        const onClick = (event) => event.target === event.currentTarget && close()
        return h(
          'dialog',
          { ref: showModal, onClose: close, onClick, className: 'dsh-git-dialog', 'data-wide': shown.isWide },
          h(Frame, { src: shown.src, place: 'dialog', onLeave: close }),
        )
      }

      // Under the last answer there is nothing to go back over but that turn itself.
      function RewindButton(props) {
        const turn = props.useChat((chat) => chat.legacy.nodes.find((node) => node.messageId === props.messageId)?.turn)
        const isLast = props.useChat((chat) => !chat.legacy.nodes.some((node) => node.turn > turn))
        const cwd = useDirectory(props)
        if (!turn) return null
        const label = t(isLast ? 'rewindTurn' : 'rewindHere')
        const query = { cwd, action: 'rewind', session: props.sessionId, turn: isLast ? turn - 1 : turn }
        const onClick = () => dialog.set({ src: address('plan', query) })
        return h('button', { type: 'button', className: 'dsh-git-action', title: label, 'aria-label': label, onClick }, h(Icon, { name: 'rewind' }))
      }

      // Only a component of the session's own can reach its composer.
      function PromptRestorer({ sessionId, inputActions }) {
        const waiting = waitingPrompt.use()
        useEffect(() => {
          if (!waiting || waiting.session !== sessionId || !inputActions) return
          inputActions.setDraft(waiting.prompt)
          waitingPrompt.set(null)
        }, [waiting, sessionId, inputActions])
        return null
      }

      function MenuItems(props) {
        const [, setMenuOpen] = props.useMenuOpenState()
        const about = { cwd: useDirectory(props), session: props.sessionId }
        const dialogs = {
          share: { src: address('transcript', about), isWide: true },
          private: { src: address('plan', { ...about, action: 'private' }) },
          delete: { src: address('plan', { ...about, action: 'delete' }) },
        }
        return Object.entries(dialogs).map(([name, shown]) => {
          function onClick(event) {
            event.stopPropagation()
            setMenuOpen(false)
            dialog.set(shown)
          }
          return h('button', { key: name, type: 'button', role: 'menuitem', className: 'dsh-git-item', onClick }, h(Icon, { name, size: 14 }), t(name))
        })
      }

      function Result({ heading, lines, sessions, hasFailed }) {
        language.use()
        const buttons = sessions.map((session) => h('button', { key: session, onClick: () => openSession(session) }, t('open')))
        return h('div', { className: 'dsh-git-result', 'data-failed': hasFailed }, h('b', null, heading), lines.join('\n'), buttons)
      }

      function CommandResult({ node }) {
        const lines = (node.outcome?.text ?? t('working')).split('\n')
        return h(Result, {
          heading: `/${node.name} ${node.args?.trim() ?? ''}`,
          lines: lines.filter((line) => !OPEN_LINE.test(line)),
          sessions: lines.flatMap((line) => OPEN_LINE.exec(line)?.[1] ?? []),
          hasFailed: node.outcome?.kind === 'error',
        })
      }

      function ToolResult({ toolName, block }) {
        const text = (block.content ?? []).map((part) => part.text ?? '').join('\n')
        const [described, setDescribed] = useState()
        useEffect(() => {
          if (!text) return
          fetch(`${BASE}/result/${toolName}`, { method: 'POST', body: text })
            .then((response) => response.json())
            .then(setDescribed, () => setDescribed({ lines: [text], sessions: [] }))
        }, [text, language.use()])
        const { lines, sessions } = described ?? { lines: [t('working')], sessions: [] }
        return h(Result, { heading: t('name'), lines, sessions, hasFailed: block.isError })
      }

      // A slot that this release lacks is passed over.
      function add(name, options, view) {
        ctx.slots.inject(name, () => ctx.slots.register({ name, locale: 'dsh-git', ...options }, view))
      }
      const entry = { id: 'dsh-git', order: 50, label: () => t('name') }
      add('sidebar.panellist', entry, ({ size }) => h(Icon, { name: 'branch', size }))
      add('main', { key: 'dsh-git' }, Home)
      add('settings.section', entry, Home)
      add('shell.overlay', entry, Dialog)
      add('conversation.view', { ...entry, label: () => t('changes') }, Changes)
      add('conversation.chat.assistant-actions', entry, RewindButton)
      add('conversation.input.left', entry, PromptRestorer)
      add('sidebar.workspaces.session.menu.item', { ...entry, order: 500 }, MenuItems)
      for (const key of COMMANDS) add('conversation.chat.commandview', { key }, CommandResult)
      for (const key of TOOLS) add('tool.call.toolview', { key }, ToolResult)
    }

    // Inside `inject`, neither a missing service nor a throw harms the page.
    return { apply: (ctx) => void ctx.inject(['slots', 'locale', 'sessions', 'uiWorkspace'], mount) }
  },
})
