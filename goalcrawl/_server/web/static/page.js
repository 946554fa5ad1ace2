// Keeps #live up to date while work goes on. All else works without script.
const isBeingEdited = (part) =>
  [...part.querySelectorAll("input")].some(
    (input) => input === document.activeElement || input.value !== input.defaultValue || input.checked !== input.defaultChecked,
  );

async function renew(live) {
  const answer = await fetch(document.URL);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("live");
  if (!fresh) throw new Error(`The server answered ${answer.status}.`);
  if (isBeingEdited(live) || fresh.isEqualNode(live)) return;
  const focused = document.activeElement.id;
  live.replaceWith(fresh);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

async function follow() {
  let live;
  while ((live = document.querySelector("#live[data-moving]"))) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (document.hidden) continue;
    document.getElementById("offline").hidden = await renew(live).then(() => true, () => false);
  }
}

follow();
