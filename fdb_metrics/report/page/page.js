"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100;
let stopPlaying = () => {};

// Strings become text nodes, so nothing in the data can become markup.
function el(tag, properties, ...children) {
  const { style, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.style, style);
  for (const child of children.flat()) if (child || child === 0) node.append(child);
  return node;
}
const byId = (id) => document.getElementById(id);
const spaced = (name) => name.replaceAll("_", " ");

function press(button, within) {
  within.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
  button.setAttribute("aria-pressed", "true");
}

function sheetView(sheet) {
  const subsets = [];
  for (const { subset } of sheet.columns) {
    if (subsets.at(-1)?.name === subset) subsets.at(-1).count++;
    else subsets.push({ name: subset, count: 1 });
  }
  const head = el("thead", {},
    el("tr", {}, el("td", {}), subsets.map(({ name, count }) => el("th", { colSpan: count, className: "subset" }, spaced(name)))),
    el("tr", {}, el("td", {}), sheet.columns.map((column) => el("th", {}, `${column.heading}\u00a0${column.arrow}`))));
  const rows = sheet.rows.map((row) => el("tr", { className: row.credit ? "published" : "" },
    el("th", { scope: "row" }, row.name, row.credit && el("sup", {}, ` ${row.credit}${row.comparable ? "" : "†"}`)),
    row.cells.map((cell, at) => el("td", {}, !cell ? "-" : row.credit ? cell[0] : cellButton(cell, row, sheet.columns[at])))));
  const notes = sheet.credits.map((credit, at) => `${at + 1} ${credit}.`);
  if (sheet.rows.some((row) => !row.comparable)) notes.push(`† ${data.notes.notComparable}`);
  return el("section", {}, el("h2", {}, sheet.title), el("div", { className: "scroll" }, el("table", {}, head, el("tbody", {}, rows))),
    notes.length > 0 && el("p", { className: "quiet" }, notes.join(" ")));
}

function cellButton([value, interval], row, column) {
  const button = el("button", { className: "cell", title: `${row.name}: ${column.subset}, ${column.heading}` }, value, el("small", {}, interval));
  button.onclick = (event) => {
    press(button, byId("sheets"));
    browse(data.systems[row.system], column);
    if (event.isTrusted) byId("browser").scrollIntoView({ block: "nearest" });
  };
  return button;
}

// Samples that could not be scored come first, and those to which the figure does not apply last.
function worstFirst(clips, column) {
  const rank = (clip) => {
    const value = clip.metrics[column.of];
    if (value === undefined) return clip.status === "scored" ? Infinity : -Infinity;
    return column.better === "higher" ? value : -value;
  };
  return clips.map((clip) => [rank(clip), clip]).sort(([a], [b]) => (a > b) - (a < b)).map(([, clip]) => clip);
}

function browse(system, column) {
  const { counts, partial } = system.groups[column.subset];
  const gaps = ["missing", "failed", "unjudged"].filter((status) => counts[status]).map((status) => `, ${counts[status]} ${status}`);
  const clips = worstFirst(system.clips.filter((clip) => clip.subset === column.subset), column);
  const list = byId("list");
  byId("browser").hidden = false;
  byId("browser-title").textContent = `${system.name}: ${spaced(column.subset)}, ${column.heading}`;
  byId("browser-counts").textContent = `${counts.scored} of ${counts.expected} scored${gaps.join("")}${partial ? "; not the whole release" : ""}.`;
  const addFrom = (start) => {
    for (const clip of clips.slice(start, start + PAGE)) {
      const value = clip.metrics[column.of] ?? (clip.status === "scored" ? "-" : clip.status);
      const button = el("button", { className: "clip" }, el("span", {}, clip.id), el("b", {}, String(value)));
      button.onclick = () => { press(button, list); show(clip); };
      list.append(button);
    }
    const rest = clips.length - start - PAGE;
    if (rest > 0) list.append(el("button", { className: "more quiet", onclick() { this.remove(); addFrom(start + PAGE); } }, `${rest} more`));
  };
  list.replaceChildren();
  addFrom(0);
  list.scrollTop = 0;
  list.firstChild?.click();
}

function show(clip) {
  stopPlaying();
  const chips = [...Object.entries(clip.metrics).map(([key, value]) => `${spaced(key)} ${value}`), ...clip.flags.map(spaced)];
  if (clip.status !== "scored") chips.unshift(clip.status);
  const bar = el("div", { className: "bar" }, el("h3", {}, clip.id), chips.map((text) => el("span", { className: "chip" }, text)));
  byId("clip").replaceChildren(el("div", {}, bar, clip.lanes && sceneView(clip, bar),
    el("p", { className: "reason" }, clip.reason), clip.withheld && el("p", { className: "quiet" }, data.notes.withheld)));
}

function sceneView(clip, bar) {
  const percent = (time) => `${100 * Math.max(0, Math.min(1, time / clip.duration))}%`;
  const placed = ([start, end]) => ({ left: percent(start), width: percent(end - Math.max(0, start)) });
  const step = [1, 2, 5, 10, 20, 30, 60, 300, 900].find((seconds) => clip.duration / seconds <= 6) ?? 3600;
  const ticks = Array.from({ length: Math.floor(clip.duration / step) + 1 }, (_, at) => el("span", { style: { left: percent(at * step) } }, `${at * step} s`));
  const cursor = el("div", { className: "cursor", hidden: true });
  const timeline = el("div", { className: "timeline" },
    clip.lanes.map((lane) => el("div", { className: lane.name === "model" ? "lane model" : "lane" }, el("b", {}, lane.name),
      lane.speech.map((span) => el("div", { className: "speech", style: placed(span) })))),
    clip.events.map((event, at) => el("div", { className: event[0] > 0.8 * clip.duration ? "event late" : "event", style: placed(event), title: event[2] },
      (at === 0 || (event[2] !== clip.events[at - 1][2] && event[0] - clip.events[at - 1][0] > clip.duration / 14)) && el("b", {}, event[2]))),
    el("div", { className: "axis" }, ticks), cursor);
  const words = [];
  const moveTo = (time) => {
    cursor.hidden = false;
    cursor.style.left = percent(time);
    for (const [node, start, end] of words) node.classList.toggle("now", start <= time && time < end);
  };
  const seek = player(clip, bar, moveTo);
  timeline.onclick = (event) => seek(clip.duration * (event.clientX - timeline.getBoundingClientRect().left) / timeline.clientWidth);
  const said = clip.lanes.filter((lane) => lane.words.length).map((lane) => el("p", { className: lane.name === "model" ? "said model" : "said" }, el("b", {}, lane.name),
    lane.words.flatMap(([start, end, text]) => {
      words.push([el("span", { title: `${start} to ${end} s`, onclick: () => seek(start) }, text), start, end]);
      return [words.at(-1)[0], " "];
    })));
  return [timeline, ...said];
}

// The lanes are separate recordings on one clock, so they are simply started together.
function player(clip, bar, moveTo) {
  const tracks = clip.lanes.filter((lane) => lane.audio !== null).map(({ audio }) => {
    const [source, skip] = Array.isArray(audio) ? audio : [data.audio[audio], 0];
    return { sound: new Audio(source), skip };
  });
  if (!tracks.length) return moveTo;
  let position = 0, frame = null;
  const button = el("button", { className: "play" }, "Play");
  const place = () => tracks.forEach(({ sound, skip }) => { sound.currentTime = position + skip; });
  const follow = () => {
    const leader = tracks.find(({ sound }) => !sound.paused && !sound.error);
    if (!leader) { position = 0; return stopPlaying(); }
    moveTo(position = leader.sound.currentTime - leader.skip);
    frame = requestAnimationFrame(follow);
  };
  stopPlaying = () => {
    cancelAnimationFrame(frame);
    frame = null;
    tracks.forEach(({ sound }) => sound.pause());
    button.textContent = tracks.every(({ sound }) => sound.error) ? "Audio not found" : "Play";
  };
  button.onclick = () => {
    if (frame !== null) return stopPlaying();
    place();
    tracks.forEach(({ sound }) => sound.play().catch(() => {}));
    button.textContent = "Pause";
    frame = requestAnimationFrame(follow);
  };
  bar.append(button);
  return (time) => { position = Math.max(0, time); place(); moveTo(position); };
}

document.querySelector("h1").hidden = window.top !== window;  // the app has a title of its own
byId("sheets").append(...data.sheets.map(sheetView));
byId("methods").append(...data.systems.map((system) => el("p", {}, el("b", {}, `${system.name}. `), system.methods, el("br", {}), el("code", {}, system.signature))));
byId("citations").textContent = data.citations.join("\n\n");
document.querySelector("button.cell")?.click();
