/* What each thread did over time. Dragging keeps a range, and choosing a thread keeps that. */

/** @typedef {{key: string, name: string, tid: number, tracks: number[], weight: number, inRange: number}} Thread */

class Timeline {
    /** @param {Viewer} viewer */
    constructor(viewer) {
        this.viewer = viewer;
        this.count = viewer.profile.bucketCount;
        this.strip = byId("strip");
        /** @type {Map<Thread | null, Float64Array>} The activity of each thread, and of all. */
        this.activities = new Map();
        /** @type {Measure | null} */
        this.measure = null;
        /** @type {Thread[]} */
        this.threads = [];
        this.peak = 0;
        /** @type {{sums?: Sums, looks?: string}} What the picture was made from. */
        this.shown = {};
        /** @type {Grid<Thread>} */
        this.grid = new Grid("threads", {
            label: "Threads",
            columns: [{ title: "Thread", width: "var(--name-width)" }, { title: "Activity", width: "minmax(0, 1fr)" },
                { title: "Share", width: "var(--share-width)", classes: "number faint" }],
            cells: (thread, row) => this.cells(thread, row),
            open: ({ key }) => viewer.change({ thread: viewer.state.thread === key ? "" : key }),
        });
        this.isUnfolded = new Set(viewer.profile.header.tracks.map(track => track[2])).size > 1;
        byId("fold").onclick = () => this.fold();
        byId("timeline").onpointerdown = event => this.startDrag(event);
        this.strip.onkeydown = event => this.press(event);
    }

    fold() {
        this.isUnfolded = !this.isUnfolded;
        this.viewer.show();
    }

    /** @param {Measure} measure */
    findThreads(measure) {
        const { header, symbols } = this.viewer.profile;
        /** @type {Map<string, Thread>} */
        const threads = new Map();
        header.tracks.forEach(([event, pid, tid, command], track) => {
            if (!measure.events.includes(event)) return;
            const key = `${pid}/${tid}`, thread = threads.get(key) ?? { key, name: "", tid, tracks: [], weight: 0, inRange: 0 };
            thread.name = symbols[command].name;
            thread.tracks.push(track);
            threads.set(key, thread);
        });
        this.measure = measure;
        this.activities.clear();
        this.threads = [...threads.values()];
        for (const thread of this.threads) thread.weight = this.weigh(thread, [0, this.count]);
        this.threads.sort((a, b) => b.weight - a.weight);
        this.peak = measure.isTime ? header.bucketTime : 0;
    }

    /**
     * @param {Thread} thread
     * @param {number[]} range
     */
    weigh({ tracks }, [from, to]) {
        const { trackStarts, cells: { bucket, weight } } = this.viewer.profile;
        let sum = 0;
        for (const track of tracks)
            for (let i = trackStarts[track]; i < trackStarts[track + 1]; i++) if (bucket[i] >= from && bucket[i] < to) sum += weight[i];
        return sum;
    }

    /**
     * For each bucket, the weight of each kind of code. A sample of time stands for the time before it, so what a
     * thread cannot have spent in one bucket is drawn in those before.
     * @param {Thread} thread
     * @param {Float64Array} sum Gets it added.
     */
    addActivity({ tracks }, sum) {
        const { profile } = this.viewer, { trackStarts, cells } = profile, kinds = profile.header.kinds.length;
        const own = new Float64Array(sum.length);
        let node = -1, kindIndex = 0;
        for (const track of tracks) {
            for (let i = trackStarts[track]; i < trackStarts[track + 1]; i++) {
                if (cells.node[i] !== node) {
                    const leaf = profile.symbolAt(node = cells.node[i]);
                    ({ kindIndex } = leaf.kind === "inlined" ? profile.symbolAt(profile.hostOf(node)) : leaf);
                }
                own[cells.bucket[i] * kinds + kindIndex] += cells.weight[i];
            }
        }
        for (let bucket = this.count - 1; bucket >= 0; bucket--) {
            let room = this.peak || Infinity;
            for (let at = bucket * kinds; at < (bucket + 1) * kinds; at++) {
                const kept = Math.min(own[at], room);
                if (bucket) own[at - kinds] += own[at] - kept;
                sum[at] += kept;
                room -= kept;
            }
        }
    }

    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Thread | null} thread Null is all.
     * @param {number} height
     */
    draw(canvas, thread, height) {
        const { kinds } = this.viewer.profile.header, width = this.strip.clientWidth;
        const activity = this.activities.get(thread) ?? new Float64Array(this.count * kinds.length);
        if (!this.activities.has(thread)) for (const each of thread ? [thread] : this.threads) this.addActivity(each, activity);
        this.activities.set(thread, activity);
        const stacked = new Float64Array(this.count);
        activity.forEach((weight, at) => { stacked[Math.floor(at / kinds.length)] += weight; });
        const scale = height / Math.max(this.peak, ...stacked), pen = prepareCanvas(canvas, width, height);
        stacked.fill(0);
        kinds.forEach((kind, index) => {
            pen.fillStyle = colorOf(kind);
            for (let bucket = 0; bucket < this.count; bucket++) {
                const size = activity[bucket * kinds.length + index] * scale, left = Math.round(bucket * width / this.count);
                const right = Math.round((bucket + 1) * width / this.count);
                if (size) pen.fillRect(left, height - (stacked[bucket] += size), right - left, size);
            }
        });
    }

    /**
     * @param {Thread} thread
     * @param {HTMLElement} row
     */
    cells(thread, row) {
        const canvas = make("canvas", "");
        this.draw(canvas, thread, 18);
        row.classList.toggle("kept", thread.key === this.viewer.state.thread);
        const whole = this.threads.reduce((sum, each) => sum + each.inRange, 0);
        return [make("div", "", thread.name, make("span", "faint", ` ${thread.tid}`)), make("div", "", canvas),
            formatShare(thread.inRange, whole)];
    }

    drawTicks() {
        const span = this.count * this.viewer.profile.header.bucketTime, least = span * 80 / (this.strip.clientWidth || 1);
        const power = 10 ** Math.floor(Math.log10(least)), step = power * ([1, 2, 5].find(n => n * power >= least) ?? 10);
        byId("ticks").replaceChildren(...Array.from({ length: Math.ceil(span / step - 0.45) }, (_, i) => {
            const tick = make("span", "", formatTime(i * step, 4));
            tick.style.left = `${100 * i * step / span}%`;
            return tick;
        }));
    }

    /** @param {number[]} range */
    drawRange([from, to]) {
        Object.assign(byId("lane").style, { left: `${this.strip.offsetLeft}px`, width: `${this.strip.clientWidth}px` });
        Object.assign(byId("range").style, { left: `${100 * from / this.count}%`, width: `${100 * (to - from) / this.count}%` });
        byId("range").hidden = to - from === this.count;
        byId("selected").textContent = formatTime((to - from) * this.viewer.profile.header.bucketTime);
    }

    show() {
        const { sums, range } = this.viewer, looks = `${innerWidth} ${devicePixelRatio} ${colorOf("paper")} ${this.isUnfolded}`;
        if (sums === this.shown.sums && looks === this.shown.looks) return;
        this.shown = { sums, looks };
        if (sums.measure !== this.measure) this.findThreads(sums.measure);
        for (const thread of this.threads) thread.inRange = this.viewer.state.range ? this.weigh(thread, range) : thread.weight;
        const label = `${this.isUnfolded ? "▾" : "▸"} ${this.threads.length} thread${this.threads.length === 1 ? "" : "s"}`;
        Object.assign(byId("fold"), { textContent: label, ariaExpanded: String(this.isUnfolded) });
        this.grid.element.hidden = !this.isUnfolded;
        this.draw(/** @type {HTMLCanvasElement} */ (byId("activity")), null, 34);
        this.drawTicks();
        this.drawRange(range);
        this.grid.show([...this.threads].sort((a, b) => Number(!a.inRange) - Number(!b.inRange)));
    }

    /** @param {number[]} range */
    keep([from, to]) {
        this.drawRange([from, to]);
        this.viewer.change({ range: to - from === this.count ? "" : `${from}-${to}` });
    }

    /** @param {PointerEvent} start */
    startDrag(start) {
        if (start.button || !(start.target instanceof Element) || !start.target.closest("canvas, #strip")) return;
        const { left, width } = this.strip.getBoundingClientRect(), area = byId("timeline");
        const bucketAt = (/** @type {number} */ x) => clamp(Math.floor((x - left) / width * this.count), 0, this.count - 1);
        const rangeTo = (/** @type {number} */ x) => Math.abs(x - start.clientX) < 3 ? [0, this.count] :
            [bucketAt(Math.min(x, start.clientX)), bucketAt(Math.max(x, start.clientX)) + 1];
        area.setPointerCapture(start.pointerId);
        area.onpointermove = event => this.drawRange(rangeTo(event.clientX));
        area.onpointerup = area.onpointercancel = event => {
            area.onpointermove = area.onpointerup = area.onpointercancel = null;
            this.keep(event.type === "pointerup" ? rangeTo(event.clientX) : this.viewer.range);
        };
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const step = Math.ceil(this.count / 50) * ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0), [from, to] = this.viewer.range;
        if (event.key === "Escape") this.keep([0, this.count]);
        else if (!step || event.altKey) return;
        else if (event.shiftKey) this.keep([from, clamp(to + step, from + 1, this.count)]);
        else if (to - from === this.count) this.keep([0, Math.ceil(this.count / 10)]);
        else this.keep([from, to].map(bucket => bucket + clamp(step, -from, this.count - to)));
        event.preventDefault();
        event.stopPropagation();
    }
}
