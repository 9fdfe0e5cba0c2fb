// Conveniences only. Every page works without them.
const REFRESH_MS = 3000
const ticks = (form) => [...form.querySelectorAll('input[type=checkbox][name]:enabled')]

function updateButtons() {
  for (const form of document.querySelectorAll('form[data-needs-ticks]')) {
    const ticked = ticks(form).filter((box) => box.checked).length
    for (const button of form.querySelectorAll('.bar button')) button.disabled = !ticked
    for (const count of form.querySelectorAll('[data-ticked]')) {
      count.textContent = ticked ? count.dataset.ticked.replace('{count}', ticked) : ''
    }
    for (const all of form.querySelectorAll('[data-tick-all]')) {
      all.checked = ticked > 0 && ticked === ticks(form).length
      all.indeterminate = ticked > 0 && !all.checked
    }
  }
}

// Once a choice differs from what the plan was made with, the plan must be made again first.
function updatePlanButtons() {
  const choices = [...document.querySelectorAll('input[form=confirm]')]
  const isChanged = choices.some((choice) => choice.checked !== choice.defaultChecked)
  for (const button of document.querySelectorAll('[data-confirm]')) button.hidden = isChanged
  for (const button of document.querySelectorAll('[data-update]')) {
    button.hidden = !isChanged
    button.classList.add('primary')
  }
  for (const group of document.querySelectorAll('.for-all')) group.hidden = false
}

document.addEventListener('change', ({ target }) => {
  if (target.matches('[data-tick-all]')) for (const box of ticks(target.form)) box.checked = target.checked
  updateButtons()
  updatePlanButtons()
})

document.addEventListener('click', ({ target }) => {
  if (!target.matches('[data-choose-all]')) return
  for (const choice of target.closest('section').querySelectorAll('input[type=radio]')) {
    if (choice.value === target.dataset.chooseAll) choice.checked = true
  }
  updatePlanButtons()
})

function moveAmongTicks(box, step) {
  const boxes = [...box.form.querySelectorAll('input[type=checkbox]:enabled')]
  boxes[boxes.indexOf(box) + step]?.focus()
}

function focusButtons(from) {
  const buttons = [...(from.closest('form')?.querySelectorAll('.bar button') ?? []), ...document.querySelectorAll('.decision :is(button, a)')]
  buttons.find((button) => !button.disabled && !button.hidden)?.focus()
}

document.addEventListener('keydown', (event) => {
  const { key, target } = event
  if (key === '/' && !target.matches('input:not([type=checkbox], [type=radio]), select')) {
    ;[...document.querySelectorAll('input[type=search]')].at(-1)?.focus()
  } else if (['ArrowDown', 'ArrowUp'].includes(key) && target.matches('input[type=checkbox]:not([form])')) {
    moveAmongTicks(target, key === 'ArrowDown' ? 1 : -1)
  } else if (key === 'Escape' && !target.matches('input[type=search]')) {
    focusButtons(target)
  } else {
    return
  }
  event.preventDefault()
})

// Selecting text in a preview offers to hide it. The form then stays in sight while the page scrolls.
document.addEventListener('selectionchange', () => {
  const field = document.querySelector('[data-selection]')
  const selection = getSelection()
  const text = selection.toString().trim()
  if (!field || !text || !document.getElementById('conversation').contains(selection.anchorNode)) return
  field.value = text
  field.form.classList.add('floating')
})

// A long action shows that it is under way.
document.addEventListener('submit', (event) => {
  if (document.body.ariaBusy === 'true') event.preventDefault()
  document.body.ariaBusy = 'true'
})
addEventListener('pageshow', () => {
  document.body.ariaBusy = 'false'
  updateButtons()
  updatePlanButtons()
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
  const scrolled = [...document.querySelectorAll('#refreshed .items')].map((list) => list.scrollTop)
  document.getElementById('refreshed').replaceWith(fresh)
  fresh.querySelectorAll('.items').forEach((list, index) => (list.scrollTop = scrolled[index]))
  for (const box of fresh.querySelectorAll('input[type=checkbox]')) box.checked = ticked.has(box.id)
  updateButtons()
  if (position >= 0) (document.getElementById(focused.id) ?? document.querySelectorAll(FOCUSABLE)[position])?.focus({ preventScroll: true })
}

async function keepFresh() {
  if (!document.hidden) await refresh().catch(() => {})
  setTimeout(keepFresh, REFRESH_MS)
}

// Inside DSH, its own page says when a turn has ended or its list of sessions has changed.
addEventListener('dsh-git:changed', () => {
  const isChoosing = document.querySelector(':checked:is([type=checkbox]), textarea:not(:placeholder-shown)')
  if (shown) refresh().catch(() => {})
  else if (/\/(changes|transcript)$/.test(location.pathname) && !isChoosing) location.reload()
})

if (shown && !frameElement) setTimeout(keepFresh, REFRESH_MS)
updateButtons()
updatePlanButtons()
