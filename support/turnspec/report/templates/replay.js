
// The replay. Each part of a chat carries the time at which it arrived, and is hidden until then.

function addScrubber(timeline) {
  const stops = JSON.parse(timeline.dataset.stops);
  if (stops.length < 2) return;
  const last = stops.length - 1;
  const panes = timeline.parentElement;
  const chats = panes.querySelector(".chats");
  const scrubber = document.getElementById("scrubber_").content.firstChild.cloneNode(true);
  const [button, slider, caption] = scrubber.children;
  let timer = null;

  function describe(now) {
    const [time, what] = stops[now];
    const when = time < 1000 ? `${Math.round(time)} ms` : `${(time / 1000).toFixed(1)} s`;
    slider.value = now;
    slider.setAttribute("aria-valuetext", `${when}: ${what}`);
    caption.firstChild.textContent = when;
    caption.lastChild.textContent = what;
  }

  function show(now) {
    const replaying = now < last;
    describe(now);
    // The chat keeps its height, so that nothing moves under the hand that is scrubbing.
    if (chats) chats.style.height = replaying ? `${chats.offsetHeight}px` : "";
    panes.classList.toggle("replaying", replaying);
    timeline.style.setProperty("--now", now);
    for (const mark of all("[style^='--at']", timeline)) {
      mark.classList.toggle("later", Number(mark.style.getPropertyValue("--at")) > now);
    }
    for (const part of all("[data-at]", panes)) {
      part.classList.toggle("later", replaying && Number(part.dataset.at) > stops[now][0]);
    }
    if (chats) chats.scrollTop = chats.scrollHeight;
    const moments = timeline.querySelector(".moments");
    moments.scrollTop = (moments.querySelector(".later")?.offsetTop ?? moments.scrollHeight) - moments.clientHeight / 2;
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Replay";
  }

  function play() {
    if (slider.valueAsNumber === last) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      if (slider.valueAsNumber === last) pause();
    }, Math.min(500, 9000 / stops.length));
  }

  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  slider.max = last;
  timeline.querySelector(".lanes").after(scrubber);
  describe(last);
}
