// Everyone's memories to and from a JSON file.

import { dialog } from "../../kit/dialogs.js";
import { h } from "../../kit/dom.js";
import { field, iconButton } from "../../kit/widgets.js";
import { number } from "../../kit/words.js";
import { t } from "./words.js";

export function transferButtons(app, refresh) {
  return [
    iconButton("tray-arrow-up", t("import"), () => importFile(app).then(refresh)),
    iconButton("tray-arrow-down", t("export"), () => exportFile(app)),
  ];
}

function importFile(app) {
  const input = h("input", { type: "file", accept: ".json,application/json", required: true });
  const progress = h("progress", { hidden: true, "aria-label": t("importing") });
  async function submit() {
    progress.hidden = false;
    try {
      const file_id = await app.upload(input.files[0], (part) => (progress.value = part));
      progress.removeAttribute("value");
      const { imported, skipped } = await app.call("memories/import", { file_id });
      app.toast(t("imported_count", { imported: number(imported), skipped: number(skipped) }));
    } finally {
      progress.hidden = true;
    }
  }
  const body = h("div", { class: "stack memory-import" }, h("p", {}, t("import_text")), field(t("file"), input), progress);
  return dialog(app, { title: t("import"), body, submit, label: t("import_it") });
}

async function exportFile(app) {
  const data = await app.act("export_memory", {}, true);
  const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 1)], { type: "application/json" }));
  h("a", { href, download: `achai-memory-${new Date().toISOString().slice(0, 10)}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000); // Some browsers read it only later.
  app.toast(t("exported"));
}
