/* Source and assembly of the hot functions. Their weights are those of the whole recording. */

/** @typedef {{kind: string, place: string, text: string, self: number, total: number, jump: number}} ShownLine */

class SourceView {
    /** @param {Viewer} viewer */
    constructor(viewer) {
        this.viewer = viewer;
        /** @type {Grid<Listing>} */
        this.hot = new Grid("hot", {
            label: "Hot functions",
            columns: [shareColumn("Self"), shareColumn("Total"), { title: "Hot function", width: "1fr" }],
            cells: listing => {
                const { functions, whole } = viewer.sums, { self, total, symbol } = functions[listing.symbol];
                return [shareCell(self, whole), shareCell(total, whole), symbolCell(symbol)];
            },
            select: ({ symbol }) => viewer.change({ symbol: String(symbol) }, "replace"),
            open: () => this.lines.element.focus(),
            opensOnDoubleClick: true,
        });
        /** @type {Grid<ShownLine>} */
        this.lines = new Grid("listing", {
            label: "Lines of the function",
            columns: [shareColumn("Share"), { title: "Line", width: "70px", classes: "number faint" }, { title: "Code", width: "1fr" }],
            cells: (line, row) => this.cells(line, row),
            open: line => line.jump >= 0 && this.lines.moveTo(line.jump),
        });
        this.element = this.hot.element;
        this.whole = 0;
        byId("hottest").onclick = () => this.goToNextHot();
        byId("assembly").onclick = () => this.toggleAssembly();
    }

    toggleAssembly() {
        this.viewer.change({ assembly: this.viewer.state.assembly ? "" : "off" }, "replace");
    }

    /**
     * @param {ShownLine} line
     * @param {HTMLElement} row
     */
    cells(line, row) {
        row.classList.add(line.kind);
        row.classList.toggle("jumps", line.jump >= 0);
        const text = Object.assign(make("div", "", line.text), { title: line.text });
        if (line.total !== line.self && line.self) text.append(make("span", "faint", `   ${formatShare(line.self, this.whole)} self`));
        return [line.total ? shareCell(line.total, this.whole) : "", line.place, text];
    }

    /**
     * Python has two columns for each event: the line itself, and the line with what it calls.
     * @param {Listing} listing
     * @returns {ShownLine[]}
     */
    weigh({ lines, isPython }) {
        const { events } = this.viewer.sums.measure;
        return lines.map(([kind, text, , line, offset, jump, weights]) => {
            const sum = (/** @type {number} */ column) =>
                events.reduce((weight, event) => weight + (weights[isPython ? 2 * event + column : event] ?? 0), 0);
            const place = kind === "code" ? `+${offset.toString(16)}` : kind === "source" ? String(line) : "";
            return { kind, place, text, jump, self: sum(0), total: sum(1) };
        });
    }

    /**
     * The lines of source in the order of their files, each with the weight of its instructions.
     * @param {Listing} listing
     * @param {ShownLine[]} weighed
     */
    static bySourceLine({ lines }, weighed) {
        /** @type {Map<string, Map<number, ShownLine>>} */
        const files = new Map();
        lines.forEach(([kind, text, file, number], i) => {
            if (kind === "place") return;
            const known = files.get(file) ?? new Map();
            const line = known.get(number) ?? { kind: "source", place: String(number || ""), text: "", self: 0, total: 0, jump: -1 };
            files.set(file, known.set(number, line));
            line.text = kind === "source" ? text : line.text;
            line.total = line.self += weighed[i].self;
        });
        return [...files].flatMap(([file, known]) => [
            { kind: "place", place: "", text: file || "no line information", self: 0, total: 0, jump: -1 },
            ...[...known].sort(([a], [b]) => a - b).map(([, line]) => line)]);
    }

    show() {
        const { profile, sums, state, matches } = this.viewer;
        const listings = profile.header.listings.filter(({ symbol }) => !matches || matches[symbol])
            .sort((a, b) => FUNCTION_ORDERS.self(sums.functions[a.symbol], sums.functions[b.symbol]));
        this.hot.show(listings, state.symbol ? listings.findIndex(({ symbol }) => String(symbol) === state.symbol) : 0);
        const listing = this.hot.current, weighed = listing ? this.weigh(listing) : [];
        const hasBoth = ["code", "source"].every(kind => weighed.some(line => line.kind === kind));
        const lines = listing && hasBoth && state.assembly ? SourceView.bySourceLine(listing, weighed) : weighed;
        this.whole = weighed.reduce((sum, line) => sum + line.total, 0);
        if (listing?.isPython) this.whole = Math.max(this.viewer.unfiltered.functions[listing.symbol].total, 1);

        const notes = listing ? [...listing.notes] : ["The page holds the code of the hottest functions only. sear annotate shows any."];
        if (lines.length && (state.range || state.thread)) notes.push("These lines count the whole recording, whatever the timeline keeps.");
        byId("caveats").textContent = notes.join("\n");
        Object.assign(byId("listed"), { textContent: this.symbol?.brief ?? "", title: this.symbol?.name ?? "" });
        Object.assign(byId("assembly"), { hidden: !hasBoth, ariaPressed: String(!state.assembly) });
        byId("hottest").hidden = !this.whole;
        this.lines.element.classList.toggle("mixed", hasBoth && !state.assembly);
        this.lines.show(lines, -1);
        this.goToNextHot();
        byId("status").textContent = `Shares of lines are of the function${listing?.isPython ? ", with all that it calls" : ""}`;
    }

    goToNextHot() {
        const { items, current } = this.lines, ranked = items.filter(line => line.total).sort((a, b) => b.total - a.total);
        if (ranked.length) this.lines.moveTo(items.indexOf(ranked[(ranked.findIndex(line => line === current) + 1) % ranked.length]));
    }

    /** @returns {Sym | undefined} */
    get symbol() {
        return this.viewer.profile.symbols[this.hot.current?.symbol ?? parseInt(this.viewer.state.symbol)];
    }
}
