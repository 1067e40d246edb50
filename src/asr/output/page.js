const audio = /** @type {HTMLAudioElement} */ (document.querySelector("audio"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const footer = /** @type {HTMLElement} */ (document.querySelector("footer"));
const follow = /** @type {HTMLInputElement} */ (document.getElementById("follow"));

/** Where in the recording the audio begins, in seconds. */
const audioStart = Number(audio.dataset.start);

const words = [...main.querySelectorAll("span")].map((element) => ({
  element,
  start: Number(element.dataset.start),
  end: Number(element.dataset.end),
}));

/** @type {HTMLElement[]} Two speakers may talk at once. */
let current = [];

/** @param {HTMLElement} element */
function keepInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  if (top < 0 || bottom > footer.getBoundingClientRect().top) element.scrollIntoView({ block: "center" });
}

function highlight() {
  // A seek can land just short of the time that was asked for.
  const time = audioStart + audio.currentTime + 0.005;
  const spoken = words.filter(({ start, end }) => start <= time && time < end).map(({ element }) => element);
  const begun = spoken.filter((element) => !current.includes(element));
  for (const element of current) element.classList.toggle("current", spoken.includes(element));
  for (const element of begun) element.classList.add("current");
  if (follow.checked && begun.length > 0) keepInView(begun[0]);
  current = spoken;
}

// The "timeupdate" event alone comes too seldom for short words.
function highlightWhilePlaying() {
  highlight();
  if (!audio.paused) requestAnimationFrame(highlightWhilePlaying);
}

/** @param {MouseEvent} event */
function playFromClick({ target }) {
  const selecting = getSelection()?.isCollapsed === false;
  if (!(target instanceof HTMLElement) || !target.dataset.start || selecting) return;
  audio.currentTime = Number(target.dataset.start) - audioStart;
  audio.play();
}

/** @param {KeyboardEvent} event */
function toggleOnSpace(event) {
  if (event.key !== " " || event.target !== document.body) return;
  event.preventDefault();
  if (audio.paused) audio.play();
  else audio.pause();
}

audio.addEventListener("play", highlightWhilePlaying);
audio.addEventListener("seeked", highlight);
main.addEventListener("click", playFromClick);
document.addEventListener("keydown", toggleOnSpace);
