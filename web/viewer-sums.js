/* The weights of the samples that the event, the time range and the thread leave, summed for each view. */

/** @typedef {{symbol: Sym, self: number, own: number, total: number, samples: number}} FunctionSum */

class Sums {
    /**
     * @param {Profile} profile
     * @param {Measure} measure
     * @param {number[]} range The first bucket and the one after the last.
     * @param {string} thread As "PID/TID", or empty for all.
     */
    constructor(profile, measure, [from, to], thread) {
        this.profile = profile;
        this.measure = measure;
        const self = this.self = new Float64Array(profile.header.nodeCount);
        const counts = this.counts = new Float64Array(profile.symbols.length);
        const { node, bucket, samples, weight } = profile.cells;
        profile.header.tracks.forEach(([event, pid, tid], track) => {
            if (!measure.events.includes(event) || (thread && thread !== `${pid}/${tid}`)) return;
            for (let i = profile.trackStarts[track], end = profile.trackStarts[track + 1]; i < end; i++) {
                if (bucket[i] < from || bucket[i] >= to) continue;
                self[node[i]] += weight[i];
                counts[profile.symbolOf[profile.hostOf(node[i])]] += samples[i];
            }
        });
        const total = this.total = self.slice(), { parentOf } = profile;
        for (let i = total.length - 1; i > 0; i--) total[parentOf[i]] += total[i];
        this.whole = total[0];
        /** @type {FunctionSum[] | undefined} */
        this.knownFunctions = undefined;
    }

    /** @param {number} weight */
    share(weight) {
        return formatShare(weight, this.whole);
    }

    /** @param {number} weight */
    amount(weight) {
        return formatAmount(weight, this.measure.isTime, this.profile.header.decimals);
    }

    /** By symbol. A stack counts once for a function's total, however often the function is in it. */
    get functions() {
        if (this.knownFunctions) return this.knownFunctions;
        const { profile, self, total } = this, { symbolOf, endOf } = profile;
        const sums = profile.symbols.map(symbol => ({ symbol, self: 0, own: 0, total: 0, samples: this.counts[symbol.id] }));
        const countedUntil = new Int32Array(sums.length);
        for (let node = 0; node < total.length; node = total[node] ? node + 1 : endOf[node]) {
            const symbol = symbolOf[node];
            if (node >= countedUntil[symbol]) {
                countedUntil[symbol] = endOf[node];
                sums[symbol].total += total[node];
            }
            if (!self[node]) continue;
            sums[symbol].own += self[node];
            sums[symbolOf[profile.hostOf(node)]].self += self[node];
        }
        return this.knownFunctions = sums;
    }

    /**
     * The weight of the stacks in which a function is called by each other one, or calls it.
     * @param {Sym} symbol
     * @param {"callers" | "callees"} side
     */
    neighbours(symbol, side) {
        const { profile, total } = this, { symbolOf, parentOf, endOf } = profile;
        /** @type {Map<number, {symbol: Sym, weight: number, until: number}>} */
        const found = new Map();
        for (let node = 1; node < total.length; node = total[node] ? node + 1 : endOf[node]) {
            const caller = symbolOf[parentOf[node]], callee = symbolOf[node];
            if ((side === "callers" ? callee : caller) !== symbol.id || !total[node]) continue;
            const other = side === "callers" ? caller : callee;
            const entry = found.get(other) ?? { symbol: profile.symbols[other], weight: 0, until: 0 };
            if (node < entry.until) continue;
            entry.weight += total[node];
            entry.until = endOf[node];
            found.set(other, entry);
        }
        return [...found.values()].sort((a, b) => b.weight - a.weight);
    }

    /**
     * The weight of the stacks that hold any of the symbols.
     * @param {Uint8Array} matches By symbol.
     */
    matched(matches) {
        const { symbolOf, endOf } = this.profile;
        let weight = 0;
        for (let node = 1; node < symbolOf.length;) {
            if (matches[symbolOf[node]]) weight += this.total[node];
            node = matches[symbolOf[node]] || !this.total[node] ? endOf[node] : node + 1;
        }
        return weight;
    }
}

/** A box of the flame graph. Its children are found when they are first wanted. */
class Frame {
    /**
     * @param {Sums} sums
     * @param {Sym} symbol
     * @param {Frame | null} parent
     */
    constructor(sums, symbol, parent) {
        this.sums = sums;
        this.symbol = symbol;
        this.parent = parent;
        this.total = 0;
        this.node = 0;
        /** @type {number[] | null} In an inverted graph, pairs: how far a stack has been climbed, and its weight. */
        this.stacks = null;
        /** @type {Frame[] | null} */
        this.known = null;
    }

    /**
     * @param {Sums} sums
     * @param {boolean} isInverted
     */
    static root(sums, isInverted) {
        const root = new Frame(sums, sums.profile.symbols[0], null);
        root.total = sums.whole;
        if (!isInverted) return root;
        root.stacks = [];
        for (let node = 1; node < sums.self.length; node++) if (sums.self[node]) root.stacks.push(node, sums.self[node]);
        return root;
    }

    get children() {
        return this.known ??= this.stacks ? this.findCallers(this.stacks) : this.findCallees();
    }

    /** From the root's child down to this one. */
    get path() {
        const path = [];
        for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent) path.push(frame);
        return path.reverse();
    }

    findCallees() {
        const { profile, total } = this.sums, children = [];
        for (let node = this.node + 1; node < profile.endOf[this.node]; node = profile.endOf[node]) {
            if (!total[node]) continue;
            const child = new Frame(this.sums, profile.symbolAt(node), this);
            child.node = node;
            child.total = total[node];
            children.push(child);
        }
        return children;
    }

    /** @param {number[]} stacks */
    findCallers(stacks) {
        const { symbolOf, parentOf, symbols } = this.sums.profile;
        /** @type {Map<number, Frame>} */
        const callers = new Map();
        for (let i = 0; i < stacks.length; i += 2) {
            if (!stacks[i]) continue;
            const symbol = symbolOf[stacks[i]];
            let caller = callers.get(symbol);
            if (!caller) callers.set(symbol, caller = new Frame(this.sums, symbols[symbol], this));
            (caller.stacks ??= []).push(parentOf[stacks[i]], stacks[i + 1]);
            caller.total += stacks[i + 1];
        }
        this.stacks = [];
        return [...callers.values()].sort((a, b) => b.total - a.total);
    }
}
