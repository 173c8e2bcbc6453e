// Hover, zoom and search for a flame graph in SVG. It redraws the frames from the tree that src/view/flame/svg.c
// stores in the file. Names come from the profiled program, so they only ever reach the page as text.
"use strict";

/**
 * @typedef {object} Frame
 * @property {Name} name
 * @property {string} kind
 * @property {number} depth
 * @property {number} self
 * @property {number} leftOut the weight of the children that the file has no room for
 * @property {number} total
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 * @property {string} [change] in a comparison, its line of the changes
 */

/** @typedef {{text: string, shade: string, matches: boolean}} Name */
/** @typedef {{frame: Frame, x: number, width: number}} Box */

(() => {
    const SVG = "http://www.w3.org/2000/svg";
    const XHTML = "http://www.w3.org/1999/xhtml";
    const NARROWEST = 0.4;
    const LONGEST_TOOLTIP = 1000;

    /** @param {string} id */
    const byId = (id) => /** @type {Element} */ (document.getElementById(id));
    /** @param {string} id */
    const linesOf = (id) => (byId(id).textContent ?? "").split("\n");
    /** @param {string} name */
    const setting = (name) => byId("settings").getAttribute(`data-${name}`) ?? "";

    const [margin, header, row, character, inset, divisor] =
        ["margin", "header", "row", "character", "inset", "divisor"].map(setting).map(Number);
    const picture = /** @type {Element} */ (byId("frames").parentElement);

    /**
     * @param {Node} parent
     * @param {string} namespace
     * @param {string} tag
     * @param {Record<string, string | number>} attributes
     */
    function add(parent, namespace, tag, attributes) {
        const element = document.createElementNS(namespace, tag);
        for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
        return parent.appendChild(element);
    }

    /**
     * @param {Name[]} names
     * @returns {Frame[]} in depth-first order
     */
    function readFrames(names) {
        const kinds = setting("kinds").split(" ");
        /** @type {Frame[]} */
        const path = [];
        const all = linesOf("nodes").slice(1).map((line) => {
            const [depth, name, kind, self, leftOut = 0] = line.split(" ").map(Number);
            const parent = path[depth - 1];
            path[depth] = {
                name: names[name], kind: kinds[kind], depth, self, leftOut, total: self + leftOut, parent, children: [],
            };
            parent?.children.push(path[depth]);
            return path[depth];
        });
        for (const frame of [...all].reverse()) if (frame.parent) frame.parent.total += frame.total;
        return all;
    }

    const names = linesOf("names").map((line) => ({ text: line.slice(1), shade: line.slice(0, 1), matches: false }));
    const frames = readFrames(names);
    const changes = document.getElementById("changes");
    if (changes) linesOf("changes").slice(1).forEach((line, index) => { frames[index].change = line; });
    const root = frames[0];
    let focus = root;
    /** @type {WeakMap<EventTarget, Frame>} */
    const frameOfRect = new WeakMap();

    const controls = add(add(byId("header"), SVG, "foreignObject", { class: "overlay", width: "100%", height: header }),
        XHTML, "div", { id: "controls" });
    const reset = /** @type {HTMLButtonElement} */ (add(controls, XHTML, "button", { id: "reset" }));
    const searchBox = /** @type {HTMLInputElement} */ (add(controls, XHTML, "input", {
        id: "search", type: "search", placeholder: "Search by regular expression  ( / )", "aria-label": "Search",
    }));
    const matched = add(controls, XHTML, "div", { id: "matched", role: "status" });
    const tooltip = /** @type {HTMLElement} */ (add(
        add(picture, SVG, "foreignObject", { class: "overlay", width: "100%", height: "100%" }),
        XHTML, "div", { id: "tooltip", hidden: "" }));

    /** @param {string} name */
    function withoutArguments(name) {
        const operator = name.indexOf("operator<");
        let kept = "";
        let opening = 0;
        let depth = 0;
        for (let i = 0; i < name.length; i++) {
            if (depth) {
                depth += Number(name[i] === "<") - Number(name[i] === ">" && name[i - 1] !== "-");
                if (!depth) kept += "\u2026>";
            } else {
                kept += name[i];
                if (name[i] === "<" && i && (operator < 0 || i < operator)) [opening, depth] = [i, 1];
            }
        }
        return depth ? kept + name.slice(opening + 1) : kept;
    }

    /**
     * Gives up template arguments, then leading namespaces, then the end, as the picture without the script does.
     * @param {string} name
     * @param {number} room in characters
     */
    function shorten(name, room) {
        if (name.length <= room) return name;
        const whole = withoutArguments(name);
        let rest = whole;
        while (rest.length + Number(rest !== whole) > room && rest.includes("::")) {
            rest = rest.slice(rest.indexOf("::") + 2);
        }
        if (rest.length > room) return `${rest.slice(0, room - 1)}\u2026`;
        return rest !== whole && rest.length < room ? `\u2026${rest}` : rest;
    }

    /**
     * @param {number} weight
     * @param {Element} measure whose attributes say what the weight is
     * @param {string} unit of a count, after a blank
     */
    function formatAmount(weight, measure, unit) {
        const decimals = Number(measure.getAttribute("data-decimals"));
        const amount = weight / 10 ** decimals;
        const isTime = measure.getAttribute("data-time") === "1";
        if (!isTime) return amount.toLocaleString("en", { maximumFractionDigits: decimals }) + unit;
        return amount >= 1e9 ? `${(amount / 1e9).toFixed(2)} s` : `${(amount / 1e6).toFixed(2)} ms`;
    }

    /** @param {number} weight */
    const formatWeight = (weight) => formatAmount(weight * divisor, byId("settings"), ` ${setting("unit")}`);

    /**
     * @param {number} weight
     * @param {Frame} whole
     */
    const formatShare = (weight, whole) => `${(100 * weight / (whole.total || 1)).toFixed(2)}%`;

    /**
     * The frames that are wide enough to see: the focus, its callers and what it calls.
     * @param {number} width
     */
    function layOut(width) {
        const scale = width / (focus.total || 1);
        /** @type {Box[]} */
        const boxes = [{ frame: focus, x: margin, width }];
        for (const box of boxes) {
            let x = box.x;
            for (const frame of box.frame.children) {
                if (frame.total * scale >= NARROWEST) boxes.push({ frame, x, width: frame.total * scale });
                x += frame.total * scale;
            }
        }
        for (let frame = focus.parent; frame; frame = frame.parent) boxes.push({ frame, x: margin, width });
        return boxes;
    }

    /**
     * @param {Node} layer
     * @param {Box} box
     * @param {number} y
     */
    function drawBox(layer, { frame, x, width }, y) {
        const { text, shade, matches } = frame.name;
        const look = `${matches ? "match" : frame.kind} s${shade}${frame.depth < focus.depth ? " ancestor" : ""}`;
        const size = { width: width > 2 ? width - 0.6 : width, height: row - 1 };
        frameOfRect.set(add(layer, SVG, "rect", { class: look, x, y, ...size }), frame);
        const room = Math.floor((width - inset) / character);
        if (room < 3) return;
        const label = add(layer, SVG, "text", { x: x + inset, y: y + row - 5 });
        label.textContent = shorten(text, room);
    }

    /** The picture only ever grows, and upwards, so that no frame moves away from under the pointer. */
    function draw() {
        const boxes = layOut(picture.getBoundingClientRect().width - 2 * margin);
        const rows = 1 + boxes.reduce((deepest, box) => Math.max(deepest, box.frame.depth), 0);
        const oldHeight = Number(picture.getAttribute("height"));
        const height = Math.max(oldHeight, header + rows * row + margin);
        const layer = document.createDocumentFragment();
        for (const box of boxes) drawBox(layer, box, height - margin - (box.frame.depth + 1) * row);
        byId("frames").replaceChildren(layer);
        picture.setAttribute("height", String(height));
        window.scrollBy(0, height - oldHeight);
        reset.hidden = focus === root;
    }

    /** A stack counts once, however many of its frames match. */
    function describeMatches() {
        let weight = 0;
        let unsearched = 0;
        let matchDepth = Infinity;
        for (const frame of frames) {
            if (frame.depth > matchDepth) continue;
            matchDepth = frame.name.matches ? frame.depth : Infinity;
            if (frame.name.matches) weight += frame.total;
            else unsearched += frame.leftOut;
        }
        const found = `Matched ${formatShare(weight, root)} (${formatWeight(weight)})`;
        if (!unsearched) return found;
        return `${found}; another ${formatShare(unsearched, root)} has frames too narrow to search`;
    }

    /** Half-typed expressions, and names such as `operator++`, are looked for as they stand. */
    function matcher() {
        const wanted = searchBox.value;
        try {
            const pattern = new RegExp(wanted);
            return (/** @type {string} */ text) => wanted !== "" && pattern.test(text);
        } catch {
            return (/** @type {string} */ text) => text.includes(wanted);
        }
    }

    function search() {
        const matches = matcher();
        for (const name of names) name.matches = name !== root.name && matches(name.text);
        matched.textContent = searchBox.value ? describeMatches() : "";
        draw();
    }

    /** @param {string} change */
    function describeChange(change) {
        const [old, gone, verdict, ratio] = change.split(" ");
        const whole = parseFloat(root.change ?? "") || 1;
        const format = (/** @type {string} */ weight) =>
            `${formatAmount(Number(weight), byId("changes"), "")}, ${(100 * Number(weight) / whole).toFixed(2)}%`;
        const cost = `${Math.abs(Number(ratio) - 100)}%`;
        /** @type {Record<string, string>} */
        const verdicts = {
            noise: "No clear change of its share; the total may still have changed",
            unsteady: "No more change than it shows within one recording",
            displaced: "Its share moved only because other code changed",
            MORE: Number(old) ? `Costs ${cost} more, against the code that did not change` : "New",
            LESS: `Costs ${cost} less, against the code that did not change`,
        };
        const vanished = Number(gone) ? [`${format(gone)}, was in callees that are not seen now`] : [];
        return [`Before: ${format(old)} of all`, ...vanished, verdicts[verdict]];
    }

    /** @param {Frame} frame */
    function describe(frame) {
        const { text } = frame.name;
        const lines = [
            text.length > LONGEST_TOOLTIP ? `${text.slice(0, LONGEST_TOOLTIP)}\u2026` : text,
            `${formatWeight(frame.total)}, ${formatShare(frame.total, root)} of all`,
        ];
        if (focus !== root && frame.depth > focus.depth) lines[1] += `, ${formatShare(frame.total, focus)} of the zoom`;
        if (frame.self) lines.push(`${formatWeight(frame.self)} in itself`);
        if (frame.leftOut) lines.push(`${formatWeight(frame.leftOut)} in frames too narrow to keep`);
        if (frame.change) lines.push(...describeChange(frame.change));
        else if (frame !== root) lines.push(frame.kind);
        return lines.join("\n");
    }

    /** @param {MouseEvent} event */
    function hover(event) {
        const frame = frameOfRect.get(event.target ?? window);
        tooltip.hidden = !frame;
        if (!frame) return;
        tooltip.textContent = describe(frame);
        tooltip.style.left = "0";
        const { width, height } = tooltip.getBoundingClientRect();
        const left = Math.min(event.pageX + margin, picture.getBoundingClientRect().width - width - margin);
        const top = event.clientY > height + margin ? event.pageY - height - margin : event.pageY + 2 * margin;
        tooltip.style.left = `${Math.max(left, 0)}px`;
        tooltip.style.top = `${top}px`;
    }

    /** @param {Frame | undefined} frame */
    function zoom(frame) {
        if (!frame) return;
        focus = frame;
        tooltip.hidden = true;
        draw();
    }

    /** @param {KeyboardEvent} event */
    function press(event) {
        const startsSearch = event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey));
        if (startsSearch && event.target !== searchBox) {
            event.preventDefault();
            searchBox.focus({ preventScroll: true });
        } else if (event.key === "Escape") {
            searchBox.value = "";
            focus = root;
            search();
        }
    }

    reset.textContent = "Reset zoom";
    reset.addEventListener("click", () => zoom(root));
    searchBox.addEventListener("input", search);
    window.addEventListener("click", (event) => zoom(frameOfRect.get(event.target ?? window)));
    window.addEventListener("mousemove", hover);
    window.addEventListener("keydown", press);
    window.addEventListener("resize", draw);
    window.addEventListener("scroll", () => byId("header").setAttribute("transform", `translate(0 ${window.scrollY})`));
    picture.addEventListener("mouseleave", () => { tooltip.hidden = true; });

    picture.removeAttribute("viewBox");
    picture.setAttribute("width", "100%");
    draw();
    window.scrollTo(0, Number(picture.getAttribute("height")));
})();
