"use strict";
// Captions, labels and titles are untrusted: they only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { frames, objects } = report;

let position = 0; // Within `frames`, which may be fewer than the recording's.
let selected = null; // An object of the list or of a frame; `key` names its track.
let timer = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button", onclick });
}

function image(className, src, alt) {
  return Object.assign(element("img", className), { src, alt });
}

function tag(object) {
  const made = element("span", "tag", `${object.label} ${object.id}`.trim());
  made.style.background = object.colour;
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en-GB")} ${noun}${count === 1 ? "" : "s"}`;
const isSelected = (object) => object.key === selected?.key;

// The viewer.

function showPicture(figure, picture, outlinesOf) {
  figure.hidden = !picture;
  if (!picture) return;
  const [width, height] = picture.size;
  figure.style.setProperty("--aspect", width / height);
  figure.querySelector("img").src = picture.url;
  const overlay = figure.querySelector("svg");
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  overlay.replaceChildren();

  const present = frames[position].objects;
  const holes = present.filter(isSelected).flatMap(outlinesOf).map((points) => `M${points}Z`);
  if (holes.length) overlay.append(shape("path", { class: "veil", d: `M0,0H${width}V${height}H0Z${holes.join("")}` }));
  // The nearest go on top, so that a click picks what the eye sees.
  for (const object of [...present].reverse()) {
    for (const points of outlinesOf(object)) {
      const polygon = shape("polygon", { points, class: isSelected(object) ? "selected" : "" });
      polygon.appendChild(shape("title", {})).append(`${object.id}: ${object.caption || object.label}`);
      polygon.onclick = () => toggle(object);
      overlay.append(polygon);
    }
  }
}

function showSelection() {
  const here = frames[position].objects.find(isSelected);
  const object = here ?? selected;
  const parts = object ? [tag(object), object.caption] : [element("span", "muted", "Click a box or an object to follow it.")];
  if (object && !here) parts.push(element("span", "muted", " (not in this frame)"));
  byId("selection").replaceChildren(...parts);
}

function show(next) {
  position = Math.max(0, Math.min(next, frames.length - 1));
  const frame = frames[position];
  showPicture(byId("cameras"), frame.cameras, (object) => object.cameras);
  showPicture(byId("ground"), frame.ground, (object) => [object.ground]);
  showSelection();
  byId("scrubber").value = position;
  byId("frame-number").textContent = `Frame ${frame.index + 1} of ${report.frameCount}`;
  byId("stamp").textContent = frame.stamp.padStart(10, "0").replace(/(\d{3})\d{6}$/, ".$1 s");
  byId("present").replaceChildren(
    ...frame.objects.map((object) =>
      button(isSelected(object) ? "selected" : "", () => toggle(object), tag(object), object.caption),
    ),
  );
}

function showChart() {
  const most = Math.max(1, ...frames.map((frame) => frame.objects.length));
  byId("chart").setAttribute("viewBox", `0 0 ${Math.max(frames.length - 1, 1)} ${most}`);
  byId("chart").replaceChildren(
    ...frames.map(({ objects: present }, at) => {
      const bar = { x: at - 0.4, y: most - present.length, width: 0.8, height: present.length };
      return shape("rect", { ...bar, class: present.some(isSelected) ? "selected" : "" });
    }),
  );
}

function select(object, at = position) {
  selected = object;
  for (const row of rows) row.element.classList.toggle("selected", isSelected(row.object));
  showChart();
  show(at);
}

function toggle(object) {
  select(isSelected(object) ? null : object);
  const row = byId("objects").querySelector(".selected");
  if (row) byId("objects").scrollTop += row.getBoundingClientRect().top - byId("objects").getBoundingClientRect().top;
}

/** The position nearest to a frame of the recording; one that shows `object`, if any does. */
function nearest(index, object) {
  const all = [...frames.keys()];
  const showing = all.filter((at) => frames[at].objects.some(({ key }) => key === object?.key));
  const distance = (at) => Math.abs(frames[at].index - index);
  return (showing.length ? showing : all).reduce((best, at) => (distance(at) < distance(best) ? at : best));
}

// The timeline.

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function playFrom(at) {
  const started = performance.now();
  show(at);
  if (position === frames.length - 1) return pause();
  byId("play").textContent = "Pause";
  const wait = Math.min(frames[position + 1].clock - frames[position].clock, report.holdMs);
  timer = setTimeout(() => playFrom(position + 1), wait - (performance.now() - started));
}

function playOrPause() {
  if (timer === null) playFrom(position === frames.length - 1 ? 0 : position);
  else pause();
}

function goTo(at, object = selected) {
  pause();
  select(object, at);
}

function onKey(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.target === byId("search") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") select(null);
  else if (step) goTo(position + step);
  else if (event.key === " " && event.target.tagName !== "BUTTON") playOrPause();
  else return;
  event.preventDefault();
}

// The list of objects.

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function makeRow(object) {
  const span = object.first === object.last ? `frame ${object.first + 1}` : `frames ${object.first + 1}–${object.last + 1}`;
  const crop = object.crop ? image("crop", object.crop, "") : element("span", "crop muted", "No picture");
  const text = element("span", "", tag(object), element("span", "muted", span), element("span", "caption", object.caption));
  const made = button("object", () => goTo(nearest(object.frame, object), object), crop, text);
  return { object, element: made, words: wordsOf(`${object.id} ${object.label} ${object.caption}`) };
}

/** Every word must begin a word of the object's. Early matches rank first: a caption names its neighbour last. */
function search() {
  const wanted = wordsOf(byId("search").value);
  const matches = (word, start) => (/^\d+$/.test(start) ? word === start : word.startsWith(start));
  const found = rows
    .map((row) => ({ row, places: wanted.map((start) => row.words.findIndex((word) => matches(word, start))) }))
    .filter(({ places }) => !places.includes(-1))
    .sort((a, b) => Math.max(0, ...a.places) - Math.max(0, ...b.places));
  byId("objects").replaceChildren(...found.map(({ row }) => row.element));
  byId("objects").scrollTop = 0;
  byId("found").textContent =
    (wanted.length ? `${found.length} of ` : "") +
    counted(rows.length, "object") +
    (report.objectsThinned ? ". Those seen most briefly are left out; the results file has them all." : "");
}

// The evaluation.

function makeTable({ name, rows: figures }) {
  const lines = figures.map(([metric, value]) => element("tr", "", element("th", "", metric), element("td", "", value)));
  return element("div", "group", element("table", "", element("caption", "", name), ...lines));
}

function makeMiss(miss) {
  const card = element(
    "article",
    "miss",
    element("div", "pictures", ...miss.pictures.map((url) => image("", url, "The true box and the found box"))),
    element("strong", "", miss.reason),
    ...miss.sides.map((side) => element("p", "", tag(side), side.caption || `${side.range} m away`)),
  );
  if (miss.frame === undefined) return card;
  const at = nearest(miss.frame);
  const open = () => {
    goTo(at, null);
    byId("viewer").scrollIntoView();
  };
  const exact = frames[at].index === miss.frame;
  card.append(button("", open, exact ? `Go to frame ${miss.frame + 1}` : `Go to the frame nearest to ${miss.frame + 1}`));
  return card;
}

// Start.

const rows = objects.map(makeRow);
byId("summary").textContent = `${counted(report.frameCount, "frame")} · ${counted(objects.length, "object")}`;
byId("viewer").hidden = byId("results-heading").hidden = !frames.length;
if (report.metrics) {
  byId("evaluation").hidden = false;
  byId("metrics").append(...report.metrics.map(makeTable));
  byId("misses").append(...report.misses.map(makeMiss));
  if (!report.misses.length) byId("misses").append("None.");
}
if (frames.length) {
  byId("thinned").hidden = report.stride === 1;
  byId("thinned").textContent =
    `To keep this page small it shows 1 frame in ${report.stride}: ${frames.length} of ${report.frameCount}. ` +
    "The list of objects draws on every frame.";
  byId("scrubber").max = frames.length - 1;
  byId("track").hidden = byId("play").hidden = frames.length === 1;
  byId("scrubber").oninput = (event) => goTo(event.target.valueAsNumber);
  byId("play").onclick = playOrPause;
  byId("search").oninput = search;
  document.onkeydown = onKey;
  search();
  select(null, 0);
}
