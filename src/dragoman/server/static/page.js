// The user's text only ever becomes a text node.
const byId = (id) => document.getElementById(id);
const [text, mirror, translation, source, target] = ["text", "mirror", "translation", "source", "target"].map(byId);

// Words as the server counts them: between spaces, or single Chinese and Japanese characters.
const UNSPACED = "\\u3001-\\u30ff\\u3400-\\u9fff\\uf900-\\ufaff\\uff00-\\uffef\\u{20000}-\\u{3134f}";
const WORD = new RegExp(`([${UNSPACED}]|[^\\s${UNSPACED}]+)`, "u");
const SHORT = 150; // characters: only such a text gets alternatives

const [settings, languages] = await Promise.all(
  ["frontend/settings", "languages"].map(async (path) => (await fetch(path)).json()));
let links = [], timer, latest, cursor = -1;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function say(message = "", isError = false) {
  byId("message").textContent = message;
  byId("message").classList.toggle("error", isError);
}

async function post(path, fields, signal) {
  const all = { ...fields, source: source.value, target: target.value, api_key: byId("key").value };
  const form = new FormData();
  for (const [name, value] of Object.entries(all)) form.append(name, value);
  const body = all.file ? form : JSON.stringify(all);
  const response = await fetch(path, { method: "POST", body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server doesn't answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  say(answer.warnings?.join("\n"));
  return answer;
}

function showWords(pane, content) {
  const parts = content.split(WORD).map((part, n) => (n % 2 ? make("span", {}, part) : part));
  pane.replaceChildren(...parts);
}

function show(best, alternatives = [], alignment = "") {
  showWords(translation, best);
  links = alignment.split(" ").filter(Boolean).map((link) => link.split("-").map(Number));
  cursor = -1;
  const choose = (other) => () => {
    show(other, [best, ...alternatives.filter((one) => one !== other)]);
    translation.focus();
  };
  byId("alternatives").replaceChildren(...alternatives.map((other) =>
    make("li", {}, make("button", { type: "button", onclick: choose(other) }, other))));
  byId("copy").disabled = byId("attention").disabled = !best;
}

// `side` is 0 for a word of the source, and 1 for one of the translation.
function light(side, word) {
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  for (const link of links.filter((link) => link[side] === word))
    [mirror, translation].forEach((pane, n) => pane.children[link[n]]?.classList.add("lit"));
}

async function translate() {
  const request = (latest = new AbortController());
  try {
    const alternatives = text.value.length <= SHORT ? 3 : 0;
    const answer = await post("translate", { q: text.value, alternatives, align: true }, request.signal);
    show(answer.translatedText, answer.alternatives, answer.alignment);
    const found = languages.find(({ code }) => code === answer.detectedLanguage?.language);
    if (found) source.selectedOptions[0].textContent = `Detected: ${found.name}`;
  } catch (error) {
    if (request.signal.aborted) return;
    show("");
    say(error.message, true);
  }
  translation.ariaBusy = false;
}

function changed() {
  clearTimeout(timer);
  latest?.abort(); // the server then drops that work
  links = [];
  showWords(mirror, `${text.value}\n`);
  byId("count").textContent = `${[...text.value].length.toLocaleString()} / ${settings.charLimit.toLocaleString()}`;
  translation.lang = target.value;
  translation.ariaBusy = Boolean(text.value.trim());
  if (text.value.trim()) timer = setTimeout(translate, settings.frontendTimeout);
  else show(""), say();
}

const targetsOf = (code) => languages.flatMap((one) => (code === "auto" || one.code === code ? one.targets : []));

function offerTargets(wanted = target.value) {
  const offered = languages.filter(({ code }) => targetsOf(source.value).includes(code));
  target.replaceChildren(...offered.map(({ code, name }) => new Option(name, code, false, code === wanted)));
  byId("swap").disabled = !targetsOf(target.value).includes(source.value);
  changed();
}

async function upload(file) {
  byId("download").hidden = true;
  say(`Translating ${file.name}…`);
  try {
    const { translatedFileUrl } = await post("translate_file", { file });
    const href = `download_file/${translatedFileUrl.split("/").pop()}`; // it may be behind a proxy
    Object.assign(byId("download"), { href, textContent: `Download ${file.name}`, hidden: false }).focus();
  } catch (error) {
    say(error.message, true);
  }
  byId("file").value = "";
}

const sources = languages.filter(({ targets }) => targets.length);
source.append(...sources.map(({ code, name }) => new Option(name, code)));
if (sources.length > 1) source.append(new Option("Detect the language", "auto"));
byId("key-field").hidden = !settings.keyRequired;
byId("file").accept = settings.supportedFilesFormat.join();

text.oninput = byId("key").oninput = changed;
source.onchange = target.onchange = () => offerTargets();
byId("swap").onclick = () => {
  const before = source.value;
  [source.value, text.value] = [target.value, translation.textContent];
  offerTargets(before);
};
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target: { files } }) => files.length && upload(files[0]);
byId("copy").onclick = async () => {
  getSelection().selectAllChildren(translation);
  await navigator.clipboard?.writeText(translation.textContent); // plain HTTP has it only on this machine
  say(navigator.clipboard ? "Copied." : "Selected. Copy it as usual.");
};

const wordAt = (pane, event) => {
  const under = document.elementsFromPoint(event.clientX, event.clientY);
  return [...pane.children].indexOf(under.find((element) => element.parentNode === pane));
};
text.onmousemove = (event) => light(0, wordAt(mirror, event));
translation.onmousemove = (event) => light(1, wordAt(translation, event));
text.onmouseleave = translation.onmouseleave = translation.onblur = () => light(0, -1);
text.onkeyup = () => light(0, (text.value.slice(0, text.selectionStart + 1).split(WORD).length >> 1) - 1);
translation.onkeydown = (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (step) light(1, (cursor = Math.max(0, Math.min(translation.children.length - 1, cursor + step))));
};
offerTargets(settings.language.target.code);
