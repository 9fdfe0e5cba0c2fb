// Conveniences only. Every page works without them.
const REFRESH_MS = 3000
const ticks = (form) => [...form.querySelectorAll('input[type=checkbox][name]:enabled')]

function updateButtons() {
  for (const form of document.querySelectorAll('form[data-needs-ticks]')) {
    const ticked = ticks(form).filter((box) => box.checked).length
    for (const button of form.querySelectorAll('button')) button.disabled = !ticked
    for (const all of form.querySelectorAll('[data-tick-all]')) {
      all.checked = ticked > 0 && ticked === ticks(form).length
      all.indeterminate = ticked > 0 && !all.checked
    }
  }
}

document.addEventListener('change', ({ target }) => {
  if (target.matches('[data-tick-all]')) for (const box of ticks(target.form)) box.checked = target.checked
  updateButtons()
})

document.addEventListener('keydown', (event) => {
  if (event.key === '/' && !event.target.matches('input[type=search], select')) {
    event.preventDefault()
    document.querySelector('input[type=search]')?.focus()
  }
})

// A second click would load or delete twice.
document.addEventListener('submit', (event) => {
  if (document.body.ariaBusy === 'true') event.preventDefault()
  document.body.ariaBusy = 'true'
})
addEventListener('pageshow', () => {
  document.body.ariaBusy = 'false'
  updateButtons()
})

const FOCUSABLE = '#refreshed a, #refreshed input, #refreshed button'
let shown = document.getElementById('refreshed')?.innerHTML

async function refresh() {
  const response = await fetch(location.href)
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html').getElementById('refreshed')
  if (!fresh || fresh.innerHTML === shown) return
  shown = fresh.innerHTML
  const focused = document.activeElement
  const position = [...document.querySelectorAll(FOCUSABLE)].indexOf(focused)
  const ticked = new Set([...document.querySelectorAll('#refreshed :checked')].map((box) => box.id))
  document.getElementById('refreshed').replaceWith(fresh)
  for (const box of fresh.querySelectorAll('input[type=checkbox]')) box.checked = ticked.has(box.id)
  updateButtons()
  if (position >= 0) (document.getElementById(focused.id) ?? document.querySelectorAll(FOCUSABLE)[position])?.focus()
}

async function keepFresh() {
  if (!document.hidden) await refresh().catch(() => {})
  setTimeout(keepFresh, REFRESH_MS)
}

if (shown) setTimeout(keepFresh, REFRESH_MS)
updateButtons()
