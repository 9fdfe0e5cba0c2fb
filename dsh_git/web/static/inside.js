// What the page does only in a frame of DSH's. It runs before the first paint.
{
  const root = document.documentElement
  const tell = (name, detail) => frameElement?.dispatchEvent(new CustomEvent(`dsh-git:${name}`, { detail }))
  root.dataset.place = frameElement?.dataset.place ?? 'panel'

  // inside.css names each of DSH's variables that it uses.
  function copyTheme() {
    const sheet = [...document.styleSheets].find(({ href }) => href.endsWith('inside.css'))
    const names = [...sheet.cssRules].flatMap((rule) => rule.cssText.match(/--ds[\w-]+/g) ?? [])
    const theirs = parent.getComputedStyle(parent.document.body)
    for (const name of new Set(names)) root.style.setProperty(name, theirs.getPropertyValue(name))
  }
  copyTheme()
  const themeWatcher = new MutationObserver(copyTheme)
  for (const element of [parent.document.documentElement, parent.document.body]) {
    themeWatcher.observe(element, { attributes: true })
  }
  addEventListener('pagehide', () => themeWatcher.disconnect())

  const open = ({ dataset }) => tell('open', { session: dataset.openSession, prompt: JSON.parse(dataset.prompt) })

  document.addEventListener('click', (event) => {
    const link = event.target.closest('a[href]')
    if (event.target.matches('[data-open-session]')) {
      open(event.target)
    } else if (link?.matches('[data-leave]') && root.dataset.place !== 'panel') {
      event.preventDefault()
      tell('leave')
    } else if (link?.closest('.prose')) {
      // A session's own link must not load into a frame of DSH's page.
      event.preventDefault()
      window.open(link.href, '_blank', 'noopener,noreferrer')
    }
  })

  document.addEventListener('keydown', ({ key }) => {
    if (key === 'Escape' && root.dataset.place === 'dialog') tell('leave')
  })

  addEventListener('DOMContentLoaded', () => {
    const atOnce = document.querySelector('[data-at-once]')
    const isArrival = performance.getEntriesByType('navigation')[0]?.type === 'navigate'
    if (atOnce && isArrival) open(atOnce)
    if (root.dataset.place !== 'dialog') return
    new ResizeObserver(() => (frameElement.style.height = `${document.body.offsetHeight}px`)).observe(document.body)
    document.querySelector('[data-confirm]:not(.danger)')?.focus()
  })
}
