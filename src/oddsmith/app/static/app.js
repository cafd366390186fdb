// Conveniences only: every page works without them.

// The second half of a double click may land on the next page, and answer a question that nobody has read.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button, a") && event.preventDefault());

const progress = document.querySelector("progress[data-source]");
if (progress) watch(progress, document.getElementById("stage"));

async function watch(bar, stage) {
  const now = await fetch(bar.dataset.source).then((reply) => reply.json()).catch(() => ({}));
  // The same address now leads on to the result, and Back skips it.
  if (!now.running) return location.replace(location.href);
  if (stage.textContent !== now.stage) stage.textContent = now.stage;
  if (now.total > 1) Object.assign(bar, { max: now.total, value: now.done });
  else bar.removeAttribute("value");
  setTimeout(watch, 250, bar, stage);
}

// The server refuses too large a file by hanging up, which a browser does not explain.
for (const input of document.querySelectorAll("input[data-most]")) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const most = Number(input.dataset.most);
    const refusal = `That is over ${most / 1e9} GB, the most that the app takes. Use the command line for it.`;
    input.setCustomValidity(size > most ? refusal : "");
    input.reportValidity();
  });
}

const find = document.getElementById("find");
if (find) {
  find.parentElement.hidden = false;
  find.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  find.addEventListener("input", () => {
    const wanted = find.value.toLocaleLowerCase();
    for (const name of document.querySelectorAll(".columns tbody th")) {
      name.parentElement.hidden = !name.textContent.toLocaleLowerCase().includes(wanted);
    }
  });
}
