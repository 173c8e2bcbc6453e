/* The flame graph, on a canvas as large as the window onto it. The frame that is zoomed to is its top row. */

const FRAME_HEIGHT = 19, NARROWEST_FRAME = 0.6, NARROWEST_LABEL = 26;

/** @typedef {{frame: Frame, x: number, width: number}} Box */

class FlameView {
    /** @param {Viewer} viewer */
    constructor(viewer) {
        this.viewer = viewer;
        this.element = byId("graph");
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("frames"));
        this.root = this.focus = this.cursor = Frame.root(viewer.sums, false);
        /** @type {Box[][]} By depth, as far as they have been in sight. */
        this.rows = [];
        this.element.onscroll = this.element.onfocus = this.element.onblur = () => this.draw();
        this.element.onkeydown = event => this.press(event);
        this.canvas.onmousemove = event => this.hover(event);
        this.canvas.onmouseleave = () => { byId("tooltip").hidden = true; };
        this.canvas.onclick = event => this.click(event);
        byId("invert").onclick = () => this.invert();
    }

    /** Verdicts are on whole stacks from the root, so an inverted graph has none. */
    get changes() {
        return this.viewer.state.inverted ? undefined : this.viewer.profile.changes;
    }

    invert() {
        this.viewer.change({ inverted: this.viewer.state.inverted ? "" : "1", zoom: "" });
    }

    /** @param {Frame} frame */
    zoom(frame) {
        this.viewer.change({ zoom: frame.path.map(step => step.symbol.id.toString(36)).join(".") });
        this.element.focus();
    }

    show() {
        const { sums, state } = this.viewer, isInverted = Boolean(state.inverted);
        if (this.root.sums !== sums || Boolean(this.root.stacks) !== isInverted) this.root = Frame.root(sums, isInverted);
        let focus = this.root;
        for (const step of state.zoom.split(".")) {
            const child = focus.children.find(frame => frame.symbol.id === parseInt(step, 36));
            if (!child) break;
            focus = child;
        }
        if (focus !== this.focus) {
            this.focus = this.cursor = focus;
            this.element.scrollTop = 0;
        }
        byId("invert").ariaPressed = String(isInverted);
        const crumbs = byId("crumbs");
        crumbs.replaceChildren(...[this.root, ...focus.path].map(
            frame => makeButton(cutText(frame.symbol.folded, 36), () => this.zoom(frame))));
        crumbs.scrollLeft = crumbs.scrollWidth;
        this.rows = [[{ frame: focus, x: 0, width: byId("extent").clientWidth }]];
        this.draw();
        this.describeCursor();
    }

    /** @param {number} count How many rows there are to be, if the stacks are that deep. */
    layOut(count) {
        const scale = this.rows[0][0].width / this.focus.total;
        while (this.rows.length < count) {
            const row = [];
            for (const box of this.rows[this.rows.length - 1]) {
                let x = box.x;
                for (const frame of box.frame.children) {
                    const width = frame.total * scale;
                    if (width >= NARROWEST_FRAME) row.push({ frame, x, width });
                    x += width;
                }
            }
            if (!row.length) return;
            this.rows.push(row);
        }
    }

    draw() {
        if (!this.rows.length) return;
        const { scrollTop, clientHeight } = this.element, { width } = this.rows[0][0];
        const first = Math.floor(scrollTop / FRAME_HEIGHT), end = Math.ceil((scrollTop + clientHeight) / FRAME_HEIGHT);
        this.layOut(2 * end);
        byId("extent").style.height = `${Math.max(clientHeight, this.rows.length * FRAME_HEIGHT)}px`;
        this.canvas.style.width = `${width}px`;
        this.canvas.style.height = `${clientHeight}px`;
        const pen = prepareCanvas(this.canvas, width, clientHeight);
        pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
        const names = [...this.viewer.legend.map(([name]) => name), "thread", "label", "muted", "muted-label", "ink"];
        const colors = Object.fromEntries(names.map(name => [name, colorOf(name)]));
        this.rows.slice(first, end).forEach((row, i) => {
            for (const box of row) this.drawBox(pen, box, (first + i) * FRAME_HEIGHT - Math.round(scrollTop), colors);
        });
    }

    /**
     * A search greys out all that it does not match, so that a match is told by more than its hue.
     * @param {CanvasRenderingContext2D} pen
     * @param {Box} box
     * @param {number} y
     * @param {Record<string, string>} colors
     */
    drawBox(pen, { frame, x, width }, y, colors) {
        const { matches } = this.viewer, isMuted = matches && !matches[frame.symbol.id];
        const left = Math.round(x), inner = Math.max(Math.round(x + width) - left - 1, 1);
        pen.fillStyle = colors[isMuted ? "muted" : this.changes?.tint(frame.node) ?? frame.symbol.kind];
        pen.globalAlpha = width < 2 ? 0.6 : 1;
        pen.fillRect(left, y, inner, FRAME_HEIGHT - 1);
        pen.globalAlpha = 1;
        if (width >= NARROWEST_LABEL) {
            pen.fillStyle = colors[isMuted ? "muted-label" : "label"];
            pen.fillText(FlameView.fit(pen, frame.symbol, inner - 7), left + 4, y + 13);
        }
        if (frame === this.cursor && this.element.matches(":focus-visible, :hover")) {
            pen.strokeStyle = colors.ink;
            pen.lineWidth = 2;
            pen.strokeRect(left + 1, y + 1, inner - 2, FRAME_HEIGHT - 3);
        }
    }

    /**
     * Template arguments go first, then namespaces, and then the end.
     * @param {CanvasRenderingContext2D} pen
     * @param {Sym} symbol
     * @param {number} room
     */
    static fit(pen, symbol, room) {
        const fits = (/** @type {string} */ text) => text.length * 4 < room && pen.measureText(text).width <= room;
        if (fits(symbol.brief)) return symbol.brief;
        let text = symbol.folded;
        while (!fits(text) && text.includes("::")) text = text.slice(text.indexOf("::") + 2);
        let length = Math.min(text.length, Math.floor(room / 5.5));
        while (length > 2 && !fits(cutText(text, length))) length--;
        return length > 2 || length === text.length ? cutText(text, length) : "";
    }

    /** @param {MouseEvent} event */
    frameAt(event) {
        const corner = this.canvas.getBoundingClientRect(), x = event.clientX - corner.left;
        const row = this.rows[Math.floor((event.clientY - corner.top + this.element.scrollTop) / FRAME_HEIGHT)];
        return row?.find(box => x >= box.x && x < box.x + box.width)?.frame;
    }

    /** @param {Frame} frame */
    figures(frame) {
        const { sums } = frame, figures = [`${sums.share(frame.total)} of all (${sums.amount(frame.total)})`];
        if (this.focus.parent) figures.push(`${formatShare(frame.total, this.focus.total)} of the zoom`);
        if (!frame.stacks && sums.self[frame.node]) figures.push(`${sums.share(sums.self[frame.node])} ends here`);
        if (this.changes) figures.push(this.changes.describe(frame.node));
        return figures.join(" · ");
    }

    describeCursor() {
        byId("status").textContent = `${cutText(this.cursor.symbol.brief, 80)}: ${this.figures(this.cursor)}`;
    }

    /** @param {MouseEvent} event */
    hover(event) {
        const frame = this.frameAt(event), tooltip = byId("tooltip");
        tooltip.hidden = !frame;
        this.canvas.style.cursor = frame ? "pointer" : "";
        if (!frame) return;
        if (frame !== this.cursor) {
            this.cursor = frame;
            this.draw();
        }
        const { name, brief, kind, module } = frame.symbol;
        tooltip.replaceChildren(make("b", "", cutText(brief, 300)), make("p", "", this.figures(frame)),
            make("p", "faint", makeSwatch(kind), module ? `${kind} in ${module}` : kind),
            make("p", "faint", name === brief ? "" : cutText(name, 240)));
        tooltip.style.left = "0";
        const below = event.clientY + 18, { offsetWidth, offsetHeight } = tooltip;
        tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - offsetWidth - 8)}px`;
        tooltip.style.top = `${below + offsetHeight < innerHeight ? below : event.clientY - offsetHeight - 10}px`;
    }

    /** @param {MouseEvent} event */
    click(event) {
        const frame = this.frameAt(event);
        if (frame) this.zoom(frame === this.focus ? frame.parent ?? frame : frame);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.altKey) return;
        const depth = this.cursor.path.length - this.focus.path.length;
        if (event.key === "Enter") this.zoom(this.cursor);
        else if (event.key === "Backspace" || (event.key === "ArrowUp" && !depth)) this.zoom(this.focus.parent ?? this.focus);
        else if (event.key.startsWith("Arrow")) this.move(event.key, depth);
        else return;
        event.preventDefault();
    }

    /**
     * @param {string} key
     * @param {number} depth The cursor's.
     */
    move(key, depth) {
        const row = this.rows[depth] ?? [], at = row.findIndex(box => box.frame === this.cursor);
        const children = (this.rows[depth + 1] ?? []).filter(box => box.frame.parent === this.cursor);
        const widest = children.sort((a, b) => b.width - a.width)[0];
        const next = { ArrowLeft: row[at - 1]?.frame, ArrowRight: row[at + 1]?.frame, ArrowDown: widest?.frame,
            ArrowUp: this.cursor.parent }[key];
        this.cursor = next ?? this.cursor;
        const top = depth * FRAME_HEIGHT, { scrollTop, clientHeight } = this.element;
        this.element.scrollTop = clamp(scrollTop, top + 2 * FRAME_HEIGHT - clientHeight, top - FRAME_HEIGHT);
        this.draw();
        this.describeCursor();
    }

    get symbol() {
        return this.cursor.symbol;
    }
}
