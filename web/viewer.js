/* Holds the state, which is all in the page's address, and shows the view that it names. */

const BLANK_STATE = { view: "", event: "", range: "", thread: "", search: "", inverted: "", zoom: "", symbol: "", sort: "", assembly: "" };
const VIEW_NAMES = /** @type {const} */ (["flame", "hierarchy", "functions", "source"]);
const NOT_A_RECORDING = "this page was made from stacks alone, such as text, several inputs or a comparison, and not from one recording.";

/** @typedef {typeof BLANK_STATE} State */

class Viewer {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.state = Viewer.readAddress();
        this.search = /** @type {HTMLInputElement} */ (byId("search"));
        this.events = /** @type {HTMLSelectElement} */ (byId("event"));
        /** @type {Uint8Array | null} Which symbols the search finds, if there is one. */
        this.matches = null;
        this.sums = this.unfiltered = new Sums(profile, this.measure, [0, profile.bucketCount], "");
        const kinds = profile.header.kinds.filter(kind => profile.symbols.some(symbol => symbol.id && symbol.kind === kind));
        this.kindLegend = kinds.map(kind => [kind, kind]);
        this.applied = { filters: "", search: "" };
        this.views = { flame: new FlameView(this), hierarchy: new HierarchyView(this), functions: new FunctionsView(this),
            source: new SourceView(this) };
        this.timeline = profile.header.bucketTime ? new Timeline(this) : null;
        this.describeProfile();
        this.listen();
        this.show();
        this.view.element.focus({ preventScroll: true });
    }

    /** @returns {State} */
    static readAddress() {
        return { ...BLANK_STATE, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
    }

    get measure() {
        const { measures, opening } = this.profile.header;
        return measures[parseInt(this.state.event)] ?? measures[opening] ?? { name: "", isTime: false, events: [] };
    }

    get range() {
        const [from, to] = this.state.range.split("-").map(Number), count = this.profile.bucketCount;
        return from >= 0 && from < to && to <= count ? [from, to] : [0, count];
    }

    get viewName() {
        return VIEW_NAMES.find(name => name === this.state.view) ?? "flame";
    }

    get view() {
        return this.views[this.viewName];
    }

    /** The name of each colour in sight, and what it means. */
    get legend() {
        return (this.viewName === "flame" && this.views.flame.changes?.comparison.tints) || this.kindLegend;
    }

    /**
     * @param {Partial<State>} changes
     * @param {"push" | "replace"} how Whether Back undoes it.
     */
    change(changes, how = "push") {
        if (Object.entries(changes).every(([key, value]) => this.state[/** @type {keyof State} */ (key)] === value)) return;
        this.state = { ...this.state, ...changes };
        this.show();
        const address = `#${new URLSearchParams(Object.entries(this.state).filter(([, value]) => value))}`;
        history[how === "push" ? "pushState" : "replaceState"](null, "", address);
    }

    /**
     * @param {string} view
     * @param {Sym} [symbol]
     */
    showSymbol(view, symbol) {
        const isHidden = symbol && this.matches && !this.matches[symbol.id];
        this.change({ view, ...symbol && { symbol: String(symbol.id) }, ...isHidden && { search: "" } });
        this.view.element.focus();
    }

    describeProfile() {
        const { header } = this.profile;
        document.title = `${header.title} – sear`;
        byId("title").textContent = byId("title").title = header.title;
        byId("quality").textContent = header.quality;
        byId("notes").textContent = header.notes.join("\n");
        this.events.append(...header.measures.map(measure => new Option(measure.name)));
        this.events.hidden = !header.measures[0]?.name;
        if (this.timeline) return;
        const reason = header.isRecording ? "the samples have no times that differ." : NOT_A_RECORDING;
        Object.assign(byId("timeline"), { className: "absent", textContent: `No timeline: ${reason}` });
    }

    listen() {
        for (const view of VIEW_NAMES) byId(`tab-${view}`).onclick = () => this.change({ view });
        byId("tabs").onkeydown = ({ key }) => {
            const step = { ArrowLeft: VIEW_NAMES.length - 1, ArrowRight: 1 }[key];
            if (!step) return;
            this.change({ view: VIEW_NAMES[(VIEW_NAMES.indexOf(this.viewName) + step) % VIEW_NAMES.length] });
            byId(`tab-${this.viewName}`).focus();
        };
        this.events.onchange = () => this.change({ event: String(this.events.selectedIndex) });
        this.search.oninput = () => this.change({ search: this.search.value }, this.state.search ? "replace" : "push");
        const help = /** @type {HTMLDialogElement} */ (byId("help"));
        byId("ask").onclick = () => help.showModal();
        byId("close-help").onclick = () => help.close();
        byId("theme").onclick = () => this.setDark(!document.documentElement.classList.contains("dark"));
        prefersDark.onchange = () => this.setDark(prefersDark.matches);
        addEventListener("keydown", event => help.open || this.press(event));
        addEventListener("resize", () => this.show());
        addEventListener("popstate", () => {
            this.state = Viewer.readAddress();
            this.show();
        });
    }

    /** @param {boolean} isDark */
    setDark(isDark) {
        document.documentElement.classList.toggle("dark", isDark);
        this.show();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        if (event.target === this.search) {
            if (event.key === "Escape") this.change({ search: "" });
            if (event.key === "Escape" || event.key === "Enter") this.view.element.focus();
            return;
        }
        const { state, views } = this;
        /** @type {Record<string, () => void>} */
        const actions = {
            ...Object.fromEntries(VIEW_NAMES.map((view, i) => [i + 1, () => this.showSymbol(view)])),
            "/": () => this.search.select(),
            "?": () => byId("ask").click(),
            d: () => byId("theme").click(),
            t: () => this.timeline?.fold(),
            f: () => this.showSymbol("functions", this.view.symbol),
            s: () => this.showSymbol("source", this.view.symbol),
            Escape: () => this.change(state.search ? { search: "" } : state.zoom ? { zoom: "" } : { range: "", thread: "" }),
            ...this.view === views.flame && { i: () => views.flame.invert() },
            ...this.view === views.source && { h: () => views.source.goToNextHot(), a: () => views.source.toggleAssembly() },
        };
        if (!actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
        if (event.key === "/") this.search.focus();
    }

    applyFilters() {
        const { profile, measure, state } = this, filters = state.range || state.thread ? `${state.range} ${state.thread}` : "";
        if (measure === this.sums.measure && filters === this.applied.filters) return;
        if (measure !== this.unfiltered.measure) this.unfiltered = new Sums(profile, measure, [0, profile.bucketCount], "");
        this.sums = filters ? new Sums(profile, measure, this.range, state.thread) : this.unfiltered;
        this.applied.filters = filters;
    }

    applySearch() {
        const { search } = this.state;
        if (this.search.value !== search) this.search.value = search;
        if (search !== this.applied.search) this.matches = search ? this.findSymbols(search) : null;
        this.applied.search = search;
        this.search.ariaInvalid = String(Boolean(search && !this.matches));
        byId("matched").textContent = this.matches ? `${this.sums.share(this.sums.matched(this.matches))} matched` :
            search && "Not a regular expression";
    }

    /**
     * Template arguments count only for a pattern with a "<", or "alloc" would find nearly all of C++.
     * @param {string} pattern
     */
    findSymbols(pattern) {
        try {
            const expression = new RegExp(pattern, pattern === pattern.toLowerCase() ? "i" : "");
            const key = pattern.includes("<") ? "name" : "folded";
            return Uint8Array.from(this.profile.symbols, symbol => Number(symbol.id > 0 && expression.test(symbol[key])));
        } catch {
            return null;
        }
    }

    showChips() {
        const { range, thread } = this.state, { startTime, bucketTime } = this.profile.header, chips = [];
        if (range && bucketTime) {
            const [from, to] = this.range.map(bucket => bucket * bucketTime);
            const seconds = (/** @type {number} */ time) =>
                String(BigInt(startTime) + BigInt(time)).padStart(10, "0").replace(/\d{9}$/, ".$&");
            const chip = makeButton(`${formatTime(from, 4)} – ${formatTime(to, 4)} ✕`, () => this.change({ range: "" }));
            chips.push(Object.assign(chip, { title: `--time ${seconds(from)},${seconds(to - 1)}` }));
        }
        if (thread) chips.push(makeButton(`thread ${cutText(thread.replace(/.*\//, ""), 12)} ✕`, () => this.change({ thread: "" })));
        byId("chips").replaceChildren(...chips);
    }

    /** Why the view has nothing to show, if so. */
    absence() {
        const { isRecording, listings, cellCount } = this.profile.header;
        if (!cellCount) return "There are no samples.";
        if (!isRecording && this.viewName === "hierarchy") return `No libraries are known: ${NOT_A_RECORDING}`;
        if (!isRecording && this.viewName === "source") return `No addresses are known: ${NOT_A_RECORDING}`;
        if (!listings.length && this.viewName === "source") return "No function with a name is hot enough for its code to be here.";
        return this.sums.whole ? "" : "No samples are left. Escape clears the filters.";
    }

    show() {
        this.applyFilters();
        this.applySearch();
        this.showChips();
        byId("legend").replaceChildren(...this.legend.map(([name, words]) => make("li", "", makeSwatch(name), words)));
        this.events.selectedIndex = this.profile.header.measures.indexOf(this.measure);
        for (const name of VIEW_NAMES) {
            const isShown = name === this.viewName;
            byId(name).hidden = !isShown;
            Object.assign(byId(`tab-${name}`), { ariaSelected: String(isShown), tabIndex: isShown ? 0 : -1 });
        }
        const absence = this.absence();
        Object.assign(byId("absent"), { textContent: absence, hidden: !absence });
        byId("tooltip").hidden = true;
        byId("status").textContent = "";
        this.timeline?.show();
        if (!absence) this.view.show();
    }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
document.documentElement.classList.toggle("dark", prefersDark.matches);

const opened = loadProfile().then(profile => new Viewer(profile));
opened.catch(error => { byId("absent").textContent = `This page cannot be read: ${error}`; });
