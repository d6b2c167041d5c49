document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".command button")) return
  const code = target.previousElementSibling
  // Where the clipboard is closed to the page, the text is left selected.
  getSelection().selectAllChildren(code)
  let copied = true
  try {
    await navigator.clipboard.writeText(code.textContent)
  } catch {
    copied = document.execCommand("copy")
  }
  target.textContent = copied ? "Copied" : "Selected"
  setTimeout(() => (target.textContent = "Copy"), 2000)
})
