/* The table of functions, and beside it the callers and callees of the chosen one. */

/** @type {Record<string, (a: FunctionSum, b: FunctionSum) => number>} In the order of the columns. */
const FUNCTION_ORDERS = {
    self: (a, b) => b.self - a.self || b.total - a.total,
    total: (a, b) => b.total - a.total || b.self - a.self,
    samples: (a, b) => b.samples - a.samples,
    name: (a, b) => Number(a.symbol.label > b.symbol.label) - Number(a.symbol.label < b.symbol.label),
    library: (a, b) => Number(a.symbol.module > b.symbol.module) - Number(a.symbol.module < b.symbol.module),
};

class FunctionsView {
    /** @param {Viewer} viewer */
    constructor(viewer) {
        this.viewer = viewer;
        const by = (/** @type {string} */ key) => () => viewer.change({ sort: (viewer.state.sort || "self") === key ? `-${key}` : key });
        /** @type {Column[]} */
        const details = [{ title: "Samples", width: "92px", classes: "number faint wide-only", sort: by("samples") },
            { title: "Library", width: "minmax(90px, 18%)", classes: "faint wide-only", sort: by("library") }];
        const name = { title: "Function", width: "1fr", sort: by("name") }, { isRecording } = viewer.profile.header;
        /** @type {Grid<FunctionSum>} */
        this.grid = new Grid("table", {
            label: "Functions",
            columns: [shareColumn("Self", by("self")), shareColumn("Total", by("total")),
                ...isRecording ? [details[0], name, details[1]] : [name]],
            cells: sum => [this.selfCell(sum), shareCell(sum.total, viewer.sums.whole),
                ...isRecording ? [sum.samples.toLocaleString("en"), symbolCell(sum.symbol), sum.symbol.module] : [symbolCell(sum.symbol)]],
            select: sum => viewer.change({ symbol: String(sum.symbol.id) }, "replace"),
            open: sum => viewer.showSymbol("source", sum.symbol),
            opensOnDoubleClick: true,
        });
        this.keys = Object.keys(FUNCTION_ORDERS).filter(key => isRecording || (key !== "samples" && key !== "library"));
        this.element = this.grid.element;
        this.callers = this.makeNeighbours("callers", "Called by");
        this.callees = this.makeNeighbours("callees", "Calls");
        /** @type {unknown[]} What the rows were made from. */
        this.basis = [];
        byId("to-source").onclick = () => this.grid.open();
    }

    /**
     * Inlined code has no share of its own in a report. What it adds to its host is in parentheses.
     * @param {FunctionSum} sum
     */
    selfCell({ symbol, self, own }) {
        const { sums } = this.viewer;
        if (!symbol.isGuest || !own) return shareCell(self, sums.whole);
        return Object.assign(make("div", "faint", `(${sums.share(own)})`), { title: "Counted in the function that holds it" });
    }

    /**
     * @param {string} id
     * @param {string} title
     * @returns {Grid<{symbol: Sym, weight: number}>}
     */
    makeNeighbours(id, title) {
        return new Grid(id, {
            label: title,
            columns: [shareColumn("Of all"), { title, width: "1fr" }],
            cells: ({ symbol, weight }) => [shareCell(weight, this.viewer.sums.whole), symbolCell(symbol)],
            open: ({ symbol }) => symbol.kind === "thread" || this.viewer.showSymbol("functions", symbol),
        });
    }

    sortedRows() {
        const { sums, matches, state } = this.viewer, basis = [sums, matches, state.sort];
        if (basis.every((part, i) => part === this.basis[i])) return this.grid.items;
        this.basis = basis;
        const sign = state.sort.startsWith("-") ? -1 : 1, key = this.keys.find(key => state.sort.endsWith(key)) ?? "self";
        const direction = (key === "name" || key === "library") === sign > 0 ? "ascending" : "descending";
        [...this.grid.head.children].forEach((heading, i) => { heading.ariaSort = this.keys[i] === key ? direction : null; });
        return sums.functions
            .filter(({ symbol, total }) => total && symbol.kind !== "thread" && (!matches || matches[symbol.id]))
            .sort((a, b) => sign * FUNCTION_ORDERS[key](a, b));
    }

    show() {
        const { sums, state } = this.viewer, rows = this.sortedRows();
        this.grid.show(rows, Math.max(rows.findIndex(sum => String(sum.symbol.id) === state.symbol), 0));
        const { symbol } = this;
        Object.assign(byId("chosen"), { textContent: symbol?.brief ?? "", title: symbol?.name ?? "" });
        this.callers.show(symbol ? sums.neighbours(symbol, "callers") : [], -1);
        this.callees.show(symbol ? sums.neighbours(symbol, "callees") : [], -1);
        byId("to-source").hidden = !this.viewer.profile.header.listings.some(listing => listing.symbol === symbol?.id);
        byId("status").textContent = `${rows.length.toLocaleString("en")} function${rows.length === 1 ? "" : "s"}`;
    }

    get symbol() {
        return this.grid.current?.symbol;
    }
}
