// English and Chinese, and times and numbers in the user's language.

let language = "en";
let clock = {};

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

/** Return `t(key, values)` for a table of `key: [English, Chinese]`. Texts can hold `{name}`. */
export function translator(table) {
  return (key, values = {}) => {
    if (!Object.hasOwn(table, key)) return String(key);
    const text = table[key][language.startsWith("zh") ? 1 : 0];
    return text.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? "");
  };
}

export const common = translator({
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  save: ["Save", "保存"],
  delete: ["Delete", "删除"],
  loading: ["Loading…", "正在加载…"],
  more: ["Show more", "显示更多"],
  retry: ["Try again", "重试"],
  offline: [
    "The connection to Home Assistant was lost. Try again once it is back.",
    "与 Home Assistant 的连接已断开，请在恢复后重试。",
  ],
  upload_failed: ["The upload failed ({status}).", "上传失败（{status}）。"],
});

/** Return the words of whatever a command, an action or a script threw. */
export function messageOf(error) {
  const lost = error === 3 || error?.code === 3 || error?.error?.code === 3;
  // An action's refusal says its cause best without the words that Home Assistant puts before it.
  const cause = error?.translation_key === "refused" ? error.translation_placeholders?.cause : null;
  return lost ? common("offline") : (cause ?? error?.message ?? String(error));
}

/** Take an ISO text or Unix seconds. Today's times have no date, and this year's no year. */
export function when(time) {
  const date = new Date(typeof time === "number" ? time * 1000 : time);
  const differs = (parts) => {
    const [then, now] = [date, new Date()].map((d) => d.toLocaleDateString("en", { ...clock, ...parts }));
    return then !== now;
  };
  const parts = { ...clock, hour: "numeric", minute: "2-digit" };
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
