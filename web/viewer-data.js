/* Reads the payload that src/view/page/payload.c writes. */

/**
 * @typedef {{name: string, isTime: boolean, events: number[]}} Measure
 * @typedef {[kind: string, text: string, file: string, line: number, offset: number, jump: number, weights: number[]]} ListedLine
 * @typedef {{symbol: number, isPython: boolean, notes: string[], lines: ListedLine[]}} Listing
 * @typedef {{isTime: boolean, decimals: number, tints: [name: string, legend: string][], verdicts: string[]}} Comparison
 * @typedef {object} Header
 * @property {string} title
 * @property {string} quality
 * @property {boolean} isRecording
 * @property {number} decimals
 * @property {string} startTime
 * @property {number} bucketTime
 * @property {number} nodeCount
 * @property {number} cellCount
 * @property {string[]} kinds
 * @property {string[]} modules
 * @property {[name: string, label: string, module: number, kind: number, isGuest: number][]} symbols
 * @property {Measure[]} measures
 * @property {number} opening
 * @property {[event: number, pid: number, tid: number, command: number][]} tracks
 * @property {Comparison} [comparison]
 * @property {string[]} notes
 * @property {Listing[]} listings
 */

class NumberReader {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
    }

    next() {
        let byte = this.bytes[this.at++];
        if (byte < 128) return byte;
        let number = byte & 127;
        for (let scale = 128; byte >= 128; scale *= 128) {
            byte = this.bytes[this.at++];
            number += (byte & 127) * scale;
        }
        return number;
    }

    /**
     * @template {Int32Array | Float64Array} Column
     * @param {Column} column
     */
    fill(column) {
        for (let i = 0; i < column.length; i++) column[i] = this.next();
        return column;
    }
}

/** A function, a mark or a command. */
class Sym {
    /**
     * @param {Header} header
     * @param {number} id
     */
    constructor(header, id) {
        const [name, label, module, kind, isGuest] = header.symbols[id];
        this.id = id;
        this.name = name;
        this.label = label || name;
        this.module = header.modules[module];
        this.kindIndex = kind;
        this.kind = header.kinds[kind];
        this.isGuest = Boolean(isGuest);
        this.knownFolded = "";
    }

    get folded() {
        return this.knownFolded ||= this.label.includes("<") ? foldTemplates(this.label) : this.label;
    }

    get brief() {
        return this.label.length > 60 ? this.folded : this.label;
    }
}

/** How each node has changed since an older profile. */
class Changes {
    static FIELDS = 4;

    /**
     * @param {Comparison} comparison
     * @param {NumberReader} numbers
     * @param {number} nodeCount
     */
    constructor(comparison, numbers, nodeCount) {
        this.comparison = comparison;
        this.fields = numbers.fill(new Float64Array(Changes.FIELDS * nodeCount));
    }

    /** @param {number} node */
    tint(node) {
        return this.comparison.tints[this.fields[Changes.FIELDS * node + 1]][0];
    }

    /** @param {number} node */
    describe(node) {
        const [old, , verdict, percent] = this.fields.subarray(Changes.FIELDS * node);
        const { isTime, decimals, verdicts } = this.comparison, name = verdicts[verdict];
        if (!old) return `not seen before · ${name}`;
        const cost = this.tint(node) === "same" ? name : `costs ${Math.abs(percent - 100)}% ${name.toLowerCase()}`;
        const before = `before ${formatShare(old, this.fields[0])} (${formatAmount(old, isTime, decimals)})`;
        return node ? `${before} · ${cost}` : before;
    }
}

/** The call tree, whose nodes are in depth-first order from the root, 0, and the cells that weigh it. */
class Profile {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        const end = bytes.indexOf(0), numbers = new NumberReader(bytes.subarray(end + 1));
        /** @type {Header} */
        this.header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
        this.symbols = this.header.symbols.map((_, id) => new Sym(this.header, id));
        this.isGuest = Uint8Array.from(this.symbols, symbol => Number(symbol.isGuest));
        const { nodeCount, cellCount } = this.header;
        this.symbolOf = new Int32Array(nodeCount);
        this.parentOf = new Int32Array(nodeCount);
        /** The node after all of a node's descendants. */
        this.endOf = new Int32Array(nodeCount).fill(nodeCount);
        this.readNodes(numbers);

        const column = () => numbers.fill(new Int32Array(cellCount)), wide = () => numbers.fill(new Float64Array(cellCount));
        this.cells = { track: column(), node: column(), bucket: column(), samples: wide(), weight: wide() };
        /** Where the cells of each track start, and then where they all end. */
        this.trackStarts = new Int32Array(this.header.tracks.length + 1);
        this.bucketCount = 1;
        this.resolveCells();
        this.changes = this.header.comparison && new Changes(this.header.comparison, numbers, nodeCount);
    }

    /** @param {NumberReader} numbers */
    readNodes(numbers) {
        const { symbolOf, parentOf, endOf } = this;
        const callees = this.symbols.map(() => /** @type {number[]} */ ([]));
        for (let node = 1; node < symbolOf.length; node++) {
            let parent = node - 1;
            for (let climb = numbers.next(); climb; climb--) {
                endOf[parent] = node;
                parent = parentOf[parent];
            }
            const known = callees[symbolOf[parent]];
            symbolOf[node] = known[(numbers.next() || known.push(numbers.next())) - 1];
            parentOf[node] = parent;
        }
    }

    resolveCells() {
        const { track, node, bucket, samples, weight } = this.cells;
        for (let i = 0, period = 0; i < track.length; i++) {
            if (i && !track[i] && !node[i]) bucket[i] += bucket[i - 1];
            if (i && !track[i]) node[i] += node[i - 1];
            if (i) track[i] += track[i - 1];
            weight[i] = weight[i] ? weight[i] - 1 : samples[i] * period;
            period = samples[i] ? Math.floor(weight[i] / samples[i]) : 0;
            this.trackStarts[track[i] + 1] = i + 1;
            this.bucketCount = Math.max(this.bucketCount, bucket[i] + 1);
        }
    }

    /**
     * The node that a node's own samples count for: inlined code counts for the function that holds it.
     * @param {number} node
     */
    hostOf(node) {
        while (this.isGuest[this.symbolOf[node]]) node = this.parentOf[node];
        return node;
    }

    /** @param {number} node */
    symbolAt(node) {
        return this.symbols[this.symbolOf[node]];
    }
}

async function loadProfile() {
    const text = atob(byId("payload").textContent ?? ""), packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
    return new Profile(new Uint8Array(await new Response(stream).arrayBuffer()));
}
