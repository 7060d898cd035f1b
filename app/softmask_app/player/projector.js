// The projector: the player fills the screen, with words as large as fit on it.

// The size of a word, in pixels.
const SMALLEST_PROJECTED = 12;
const LARGEST_PROJECTED = 72;

function mountProjector(root) {
  const button = root.querySelector(".sm-project");
  const isOn = () => root.classList.contains("sm-projecting");

  // Find by halving the largest size at which nothing has to scroll.
  function fit() {
    if (!isOn()) return;
    let fits = SMALLEST_PROJECTED;
    let overflows = LARGEST_PROJECTED + 1;
    while (overflows - fits > 1) {
      const size = Math.floor((fits + overflows) / 2);
      root.style.setProperty("--projected", `${size}px`);
      if (root.scrollHeight > root.clientHeight) overflows = size;
      else fits = size;
    }
    root.style.setProperty("--projected", `${fits}px`);
  }

  function turn(on) {
    root.classList.toggle("sm-projecting", on);
    button.textContent = on ? "Leave" : "Projector";
    if (on) {
      root.requestFullscreen?.().catch(() => {}); // Where it is refused, the player fills the window.
      root.focus({ preventScroll: true });
      fit();
    } else if (document.fullscreenElement === root) {
      document.exitFullscreen();
    }
  }

  button.addEventListener("click", () => turn(!isOn()));
  root.addEventListener("fullscreenchange", () => document.fullscreenElement || turn(false));
  addEventListener("resize", fit);
  return { isOn, fit, leave: () => turn(false) };
}
