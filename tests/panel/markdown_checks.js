// Runs in the browser. Returns the examples as HTML, and the odd texts that broke a property.
async ([module, examples, markup]) => {
  const { markdown, growingMarkdown } = await import(module);
  const TAGS = "p,h3,h4,h5,h6,em,strong,del,code,pre,br,hr,ul,ol,li,blockquote,div,table,thead,tbody,tr,th,td,a";
  const PIECES = [
    ..."*_~`#>-|[]()!\\:\n\n\n\n  \t灯",
    ...["**", "```", "\n- ", "\n1. ", "\n> ", "\n# ", "\n  ", "\r\n", "|-|-|", "---", "![", "word", "2"],
    ...["](https://a.test/x)", "](javascript:a)", "](data:a)", "http://a.test", markup],
  ];
  let seed = 8;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const faults = [];

  function check(text) {
    const element = markdown(text);
    const fail = (why) => faults.push([why, text.slice(0, 300)]);
    if (element.querySelector(`:not(${TAGS})`)) fail("a foreign element");
    if (element.querySelector("a:not([href^='http://'], [href^='https://']), a a")) fail("a bad link");
    if (element.querySelector(`:scope${" > *".repeat(60)}`)) fail("too deep");
    return { element, fail };
  }

  for (let run = 0; run < 1000; run++) {
    const text = Array.from({ length: below(40) }, () => PIECES[below(PIECES.length)]).join("");
    const { element, fail } = check(text);
    const growing = growingMarkdown();
    for (let at = 0; at < text.length; ) growing.add(text.slice(at, (at += 1 + below(12))));
    if (!growing.element.isEqualNode(element)) fail("streaming drew something else");
    // A fence's first line and an address are the only places where words are not shown.
    const words = (within) => within.split("灯").length;
    if (!/```|~~~|\]\(/.test(text) && words(element.textContent) !== words(text)) fail("lost words");
  }
  // Recursion would overflow on these, and quadratic time would stall the run.
  for (const piece of ["> ", "- ", "[", "](", "[a](b", "*a ", "`", "_", "|", " ", "#", "\\", "http://"]) {
    check(`${piece.repeat(50_000)}a`);
  }
  check(`${"*a _b ".repeat(20_000)}${"c_ d* ".repeat(20_000)}`);
  check(`${"a|".repeat(20_000)}\n${"-|".repeat(20_000)}\n${"a|\n".repeat(5000)}`);

  const html = (text) => markdown(text).innerHTML.replace(/ (?!href)\w+="[^"]*"/g, "");
  return [examples.map(html), faults.slice(0, 5)];
}
