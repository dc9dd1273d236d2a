// A place is `{knowledge_base, folder}`, as commands and actions take it. Null is everywhere.

export const DEFAULT_PLACE = { knowledge_base: "default", folder: "" };

export function partsOf(place) {
  return place ? [place.knowledge_base, ...place.folder.split("/").filter(Boolean)] : [];
}

export function placeOf([base, ...rest]) {
  return base ? { knowledge_base: base, folder: rest.join("/") } : null;
}

export function nameOf(place) {
  return partsOf(place).join(" › ");
}

export function isWithin(place, above) {
  const parts = partsOf(place);
  return partsOf(above).every((part, depth) => part === parts[depth]);
}
