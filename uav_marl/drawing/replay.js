// Plays the episode that replay.py puts in the page.
const element = (id) => document.getElementById(id);
const [play, time, map, tip, panels] = ["play", "time", "map", "tip", "curves"].map(element);
const { area_m, curves, frames } = JSON.parse(element("episode").textContent);
const names = curves.layout.annotations.map((title) => title.text);
const FRAME_MS = 120;
const NEAR_PX = 14;
let timer = null;

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const plain = (value) => (typeof value === "number" ? digits.format(value) : `${value ?? "n/a"}`);

function show(index) {
  const frame = frames[index];
  time.value = index;
  map.src = frame.map;
  tip.hidden = true;
  element("slot").textContent = `slot ${frame.slot} of ${frames.at(-1).slot}`;
  const changes = {};
  names.forEach((name, panel) => {
    changes[`annotations[${panel}].text`] = `${name}: <b>${plain(frame.figures[panel])}</b>`;
    changes[`shapes[${panel}].x0`] = changes[`shapes[${panel}].x1`] = frame.slot;
  });
  Plotly.relayout(panels, changes);
}

function pause() {
  timer = clearInterval(timer);
  play.textContent = "Play";
}

play.onclick = () => {
  if (timer) return pause();
  if (time.valueAsNumber === frames.length - 1) show(0);
  play.textContent = "Pause";
  const next = () => (time.valueAsNumber < frames.length - 1 ? show(time.valueAsNumber + 1) : pause());
  timer = setInterval(next, FRAME_MS);
};

time.oninput = () => {
  pause();
  show(time.valueAsNumber);
};

map.onpointermove = map.onpointerdown = (event) => {
  const pxPerM = map.clientWidth / area_m[0];
  let nearest = { awayPx: NEAR_PX };
  for (const [label, columns] of Object.entries(frames[time.valueAsNumber].marks)) {
    columns.position_m.forEach(([x, y], index) => {
      const awayPx = Math.hypot(x * pxPerM - event.offsetX, (area_m[1] - y) * pxPerM - event.offsetY);
      if (awayPx < nearest.awayPx - 1) nearest = { awayPx, label, columns, index };
    });
  }
  tip.hidden = !nearest.columns;
  if (tip.hidden) return;
  const own = (values) => [values[nearest.index]].flat().map(plain).join("; ");
  const lines = Object.entries(nearest.columns).map(([name, values]) => `${name}: ${own(values)}`);
  tip.textContent = [`${nearest.label} ${nearest.index}`, ...lines].join("\n");
  tip.style.left = `${Math.min(event.clientX + NEAR_PX, innerWidth - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(event.clientY + NEAR_PX, innerHeight - tip.offsetHeight)}px`;
};
map.onpointerleave = () => (tip.hidden = true);

time.max = frames.length - 1;
Plotly.newPlot(panels, curves.data, curves.layout, { responsive: true, displayModeBar: false }).then(() => show(0));
