// The panel's texts from `translations/`, and times and numbers in the user's language.

let language = "en";
let clock = {};
let texts = {};

/** Follow the user's profile: its language, its 12 or 24 hours, and its time zone. */
export function setLocale(hass) {
  const { time_format: format, time_zone: zone } = hass.locale;
  language = hass.locale.language;
  const system = () => new Intl.DateTimeFormat(undefined, { hour: "numeric" }).resolvedOptions();
  clock = {
    hourCycle: format === "system" ? system().hourCycle : { 12: "h12", 24: "h23" }[format],
    timeZone: zone === "server" ? hass.config.time_zone : undefined,
  };
}

/** Return the file that serves a language. Home Assistant would give English for "es-419". */
function textsFor(tag) {
  if (tag.startsWith("zh")) return /hant|tw|hk|mo/i.test(tag) ? "zh-Hant" : "zh-Hans";
  return tag === "gsw" ? "de" : tag.split("-")[0];
}

/** Fetch the texts. Home Assistant gives English for those that a language lacks. */
export async function loadTexts(hass) {
  const { resources } = await hass.callWS({
    type: "frontend/get_translations",
    language: textsFor(hass.locale.language),
    category: "config_panel",
    integration: "achai",
  });
  texts = resources;
}

/** Return `t(key, values)` for one section of the texts. They can hold `{name}`. */
export function translator(section) {
  return (key, values = {}) => {
    const text = texts[`component.achai.config_panel.${section}.${key}`];
    if (text === undefined) return String(key);
    return text.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
  };
}

export const common = translator("common");

/** Return the words of whatever a command, an action or a script threw. */
export function messageOf(error) {
  const lost = error === 3 || error?.code === 3 || error?.error?.code === 3;
  // An action's refusal says its cause best without the words that Home Assistant puts before it.
  const cause = error?.translation_key === "refused" ? error.translation_placeholders?.cause : null;
  return lost ? common("offline") : (cause ?? error?.message ?? String(error));
}

/** Take an ISO text or Unix seconds. Today's times have no date, and this year's no year. */
export function when(time, timeZone = clock.timeZone) {
  const date = new Date(typeof time === "number" ? time * 1000 : time);
  const differs = (parts) => {
    const [then, now] = [date, new Date()].map((d) => d.toLocaleDateString("en", { timeZone, ...parts }));
    return then !== now;
  };
  const parts = { ...clock, timeZone, hour: "numeric", minute: "2-digit" };
  if (differs({})) Object.assign(parts, { month: "short", day: "numeric" });
  if (differs({ year: "numeric" })) parts.year = "numeric";
  return date.toLocaleString(language, parts);
}

export function number(value) {
  return value.toLocaleString(language, { maximumFractionDigits: 2 });
}

export function duration(seconds) {
  const [value, unit] = seconds < 1 ? [seconds * 1000, "millisecond"] : [seconds, "second"];
  const maximumFractionDigits = value < 10 ? 1 : 0;
  return value.toLocaleString(language, { style: "unit", unit, maximumFractionDigits });
}
