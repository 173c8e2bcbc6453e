/* Command, library and symbol, as `report --hierarchy` nests them. */

/** @typedef {{key: string, depth: number, name: string, symbol?: Sym, weight: number, below: Map<string, Level>}} Level */

class HierarchyView {
    /** @param {Viewer} viewer */
    constructor(viewer) {
        this.viewer = viewer;
        /** @type {Set<string>} The keys of the levels that differ from `isAllOpen`. */
        this.toggled = new Set();
        this.isAllOpen = false;
        /** @type {Level[]} */
        this.commands = [];
        /** @type {Grid<Level>} */
        this.grid = new Grid("levels", {
            label: "Commands, libraries and symbols",
            role: "treegrid",
            columns: [shareColumn("Self"), { title: "Amount", width: "130px", classes: "number faint wide-only" },
                { title: "Command / Library / Symbol", width: "1fr" }],
            cells: (level, row) => this.cells(level, row),
            open: level => level.symbol ? viewer.showSymbol("functions", level.symbol) : this.toggle(level),
        });
        this.element = this.grid.element;
        this.element.addEventListener("keydown", event => this.press(event));
    }

    /**
     * @param {Level} parent
     * @param {string} key
     * @param {string} name
     * @param {number} weight
     * @returns {Level}
     */
    static add(parent, key, name, weight) {
        const level = parent.below.get(key) ??
            { key: `${parent.key}\n${key}`, depth: parent.depth + 1, name, weight: 0, below: new Map() };
        parent.below.set(key, level);
        level.weight += weight;
        return level;
    }

    show() {
        const { profile, sums, matches } = this.viewer, { add } = HierarchyView;
        const root = { key: "", depth: 0, name: "", weight: 0, below: new Map() };
        for (let top = 1; top < sums.self.length; top = profile.endOf[top]) {
            const command = profile.symbolAt(top).name;
            for (let node = top; node < profile.endOf[top]; node++) {
                const weight = sums.self[node];
                if (!weight) continue;
                const symbol = profile.symbolAt(profile.hostOf(node));
                if (matches && !matches[symbol.id]) continue;
                const library = add(add(root, command, command, weight), symbol.module, symbol.module, weight);
                add(library, String(symbol.id), symbol.name, weight).symbol = symbol;
            }
        }
        this.commands = HierarchyView.sorted(root);
        this.list();
        byId("status").textContent = "Enter unfolds a row, E unfolds all and C folds all";
    }

    /** @param {Level} level */
    static sorted(level) {
        return [...level.below.values()].sort((a, b) => b.weight - a.weight);
    }

    /** @param {Level} level */
    isOpen(level) {
        return this.toggled.has(level.key) !== this.isAllOpen;
    }

    list() {
        /** @type {(level: Level) => Level[]} */
        const unfold = level => [level, ...this.isOpen(level) ? HierarchyView.sorted(level).flatMap(unfold) : []];
        this.grid.show(this.commands.flatMap(unfold));
    }

    /** @param {Level} level */
    toggle(level) {
        if (!this.toggled.delete(level.key)) this.toggled.add(level.key);
        this.list();
    }

    /**
     * @param {Level} level
     * @param {HTMLElement} row
     */
    cells(level, row) {
        const { sums } = this.viewer, twisty = make("span", "twisty", this.isOpen(level) ? "▾" : "▸");
        const name = level.symbol ? symbolCell(level.symbol) : make("div", "", twisty, level.name);
        twisty.ariaHidden = "true";
        name.style.paddingLeft = `${22 * level.depth - 12}px`;
        name.style.fontWeight = level.depth === 1 ? "600" : "";
        row.ariaLevel = String(level.depth);
        if (!level.symbol) row.ariaExpanded = String(this.isOpen(level));
        return [shareCell(level.weight, sums.whole), sums.amount(level.weight), name];
    }

    /** @param {KeyboardEvent} event */
    press({ key, altKey }) {
        const level = this.grid.current;
        if (!level || altKey) return;
        const isOpen = !level.symbol && this.isOpen(level);
        if (key === "E" || key === "C") {
            this.isAllOpen = key === "E";
            this.toggled.clear();
            this.list();
        } else if (key === "+" || key === "e" || key === (isOpen ? "ArrowLeft" : "ArrowRight")) {
            this.toggle(level);
        } else if (key === "ArrowLeft" && level.depth > 1) {
            this.grid.moveTo(this.grid.items.findIndex(other => other.below.get(level.key.slice(other.key.length + 1)) === level));
        }
    }

    get symbol() {
        return this.grid.current?.symbol;
    }
}
