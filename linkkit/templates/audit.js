"use strict";
// Sorts, filters, pages through and saves the report's tables. Only a screenful of rows is in the document,
// except in print, and crawled text enters it only as text nodes.
(() => {
  const SCREEN_ROWS = 15;
  // About 200 sheets. A browser takes minutes to lay out many more.
  const PRINTED_ROWS = 10000;
  const data = JSON.parse(document.getElementById("data").textContent);
  for (const column of Object.values(data.tables).flatMap((table) => table.columns)) column.values = JSON.parse(column.values);
  const count = new Intl.NumberFormat("en").format;
  const FORMATS = {
    code: (value) => (value === 0 ? "no answer" : String(value)),
    count,
    pages: (value) => `${count(value)} page${value === 1 ? "" : "s"}`,
    flag: (value) => (value ? "yes" : ""),
    share: new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 }).format,
  };
  const ARROW = " → ";

  const isText = (column) => !(column.kind in FORMATS);
  const whole = (url) => (url.startsWith("/") ? data.origin + url : url);

  function shown(column, value) {
    if (isText(column)) return column.kind === "chain" ? data.texts[value].replaceAll(" ", ARROW) : data.texts[value];
    return value === null ? "" : FORMATS[column.kind](value);
  }

  // A text as the filter compares it, so that a URL is found whether it is typed, pasted or escaped.
  function folded(text) {
    const decoded = text.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
      try {
        return decodeURIComponent(escapes);
      } catch {
        return escapes;
      }
    });
    return decoded.normalize().toLowerCase();
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // Each value is isolated, so that one in Arabic or Hebrew cannot reorder the text around it.
  function link(text) {
    const url = whole(text);
    return element("bdi", { dir: "ltr" }, /^https?:\/\//.test(url) ? element("a", { href: url }, text) : text);
  }

  function cell(column, row) {
    const text = shown(column, column.values[row]);
    let content = text ? [element("bdi", {}, text)] : [];
    if (text && (column.kind === "url" || column.kind === "chain")) {
      content = text.split(ARROW).flatMap((step, place) => [place ? ARROW : "", link(step)]);
    }
    const made = element("td", { className: column.kind }, ...content);
    made.dataset.heading = column.heading;
    return made;
  }

  // Empty cells come last in either direction.
  function sorted(rows, column, direction) {
    const keys = isText(column) ? column.values.map((value) => data.texts[value].toLowerCase() || null) : column.values;
    return rows.sort((a, b) => {
      if (keys[a] === null || keys[b] === null) return (keys[a] === null) - (keys[b] === null);
      return direction * ((keys[a] > keys[b]) - (keys[a] < keys[b]));
    });
  }

  // A number is matched from its start, so that "404" does not find a page with 1,404 inlinks.
  function matching(rows, columns, query) {
    const wanted = folded(query.trim()).replaceAll(data.origin, "");
    if (!wanted) return rows;
    const found = columns.map((column) => {
      column.searched ??= [...new Set(column.values)].map((value) => [value, folded(shown(column, value))]);
      const matches = ([, text]) => (isText(column) ? text.includes(wanted) : text.startsWith(wanted));
      return new Set(column.searched.filter(matches).map(([value]) => value));
    });
    return rows.filter((row) => columns.some((column, place) => found[place].has(column.values[row])));
  }

  // A spreadsheet runs a cell that opens like a formula, unless an apostrophe comes first.
  const quoted = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;

  function csvCell(column, value) {
    if (column.kind === "text") return quoted(data.texts[value]);
    if (!isText(column)) return column.kind === "flag" ? shown(column, value) : (value ?? "");
    // Letters are escaped again, so that the URLs are those of the crawl.
    return quoted(data.texts[value].split(" ").map(whole).join(" ").replace(/[^\0-~]+/g, encodeURI));
  }

  function saveCsv(name, columns, rows) {
    const lines = [
      columns.map((column) => quoted(column.heading)),
      ...rows.map((row) => columns.map((column) => csvCell(column, column.values[row]))),
    ];
    // Excel reads UTF-8 only after a byte-order mark.
    const file = new Blob(["\ufeff", lines.map((line) => `${line.join(",")}\r\n`).join("")], { type: "text/csv" });
    element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  }

  // Each table's filter, order and place are kept in the history, so that Back returns to the same rows.
  const views = history.state ?? {};
  const remember = () => history.replaceState(views, "");
  addEventListener("hashchange", remember);

  function show(name, { total, columns }) {
    const view = (views[name] ??= { query: "", column: null, direction: 1, first: 0 });
    const held = columns[0].values.length;
    let rows = [];

    const change = (settings) => {
      Object.assign(view, { first: 0 }, settings);
      choose();
      remember();
    };
    const button = (label, onclick) => element("button", { onclick }, label);
    const turn = (pages) => () => change({ first: view.first + pages * SCREEN_ROWS });
    const [previous, next] = [button("Previous", turn(-1)), button("Next", turn(1))];
    const filter = element("input", {
      type: "search", placeholder: "Filter", ariaLabel: "Filter the rows", autocomplete: "off", value: view.query,
      oninput: () => change({ query: filter.value }),
    });
    const headings = columns.map((column, place) => {
      const sort = () => change({ column: place, direction: view.column === place ? -view.direction : isText(column) ? 1 : -1 });
      return element("th", { className: column.kind, scope: "col" }, button(column.heading, sort));
    });
    const body = element("tbody", {});
    const position = element("span", { role: "status" });

    function choose() {
      rows = matching([...columns[0].values.keys()], columns, view.query);
      if (columns[view.column]) rows = sorted(rows, columns[view.column], view.direction);
      const order = view.direction > 0 ? "ascending" : "descending";
      headings.forEach((heading, place) => (heading.ariaSort = place === view.column ? order : null));
      previous.disabled = view.first === 0;
      next.disabled = view.first + SCREEN_ROWS >= rows.length;
      draw(view.first, SCREEN_ROWS);
    }

    function draw(first, most) {
      const drawn = rows.slice(first, first + most);
      body.replaceChildren(...drawn.map((row) => element("tr", {}, ...columns.map((one) => cell(one, row)))));
      const range = drawn.length ? `${count(first + 1)}–${count(first + drawn.length)}` : "0";
      const cut = total > held ? `, among the first ${count(held)} of ${count(total)}` : "";
      position.textContent = `${range} of ${count(rows.length)}${cut}`;
    }

    const drawForPrint = () => draw(0, PRINTED_ROWS);
    addEventListener("beforeprint", drawForPrint);
    addEventListener("afterprint", choose);
    // Some tools that make PDFs switch to the print style, and send neither event.
    matchMedia("print").addEventListener("change", (media) => (media.matches ? drawForPrint() : choose()));

    const save = button("Save as CSV", () => saveCsv(name, columns, rows));
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
    document.getElementById(name).append(
      element("div", { className: "tools" }, filter, save, position, ...(held > SCREEN_ROWS ? [previous, next] : [])),
      element("div", { className: "scroll" }, table),
    );
    choose();
  }

  for (const [name, table] of Object.entries(data.tables)) show(name, table);
})();
