// Plays the frames in #flip's data-book. It waits for a frame that has not come yet, and never skips one.
"use strict";
{
  const flip = document.getElementById("flip");
  const book = JSON.parse(flip.dataset.book);
  const [slider, rate, play] = ["input", "select", "button"].map((name) => flip.querySelector(name));
  const [name, label, download] = flip.querySelector(".figures").children;
  const AHEAD = 3;
  const pictures = [];
  let playing = null;

  function load(index) {
    pictures[index] ??= new Promise((done) => {
      const image = Object.assign(new Image(), { alt: "The frame", src: book[index].large });
      image.onload = image.onerror = () => done(image);
    });
    return pictures[index];
  }

  async function show(index) {
    slider.value = index;
    const image = await load(index);
    if (slider.valueAsNumber !== index) return;
    flip.querySelector(".preview").replaceChildren(image);
    name.textContent = book[index].name;
    label.textContent = book[index].label;
    download.href = book[index].file;
  }

  const after = (steps) => (slider.valueAsNumber + steps + book.length) % book.length;

  function pause() {
    playing = null;
    play.textContent = "Play";
  }

  async function toggle() {
    if (playing) return pause();
    const run = (playing = {});
    play.textContent = "Pause";
    for (let due = performance.now(); playing === run; ) {
      for (let steps = 1; steps <= Math.min(AHEAD, book.length); steps++) load(after(steps));
      await show(after(1));
      due = Math.max(due + 1000 / rate.value, performance.now());
      await new Promise((wake) => setTimeout(wake, due - performance.now()));
    }
  }

  play.onclick = toggle;
  slider.oninput = () => {
    pause();
    show(slider.valueAsNumber);
  };
  addEventListener("keydown", (event) => {
    const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!steps || event.altKey || event.metaKey || event.target === rate) return;
    event.preventDefault();
    pause();
    show(after(steps));
  });
  flip.querySelector(".player").hidden = book.length < 2;
}
