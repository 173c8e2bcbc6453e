/* The one table of the viewer. Only the rows in sight exist in the document. */

const ROW_HEIGHT = 22;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {string} [classes] With "wide-only", a narrow window leaves it out.
 * @property {() => void} [sort]
 */

/** @template Item */
class Grid {
    /**
     * @param {string} id
     * @param {object} options
     * @param {string} options.label
     * @param {string} [options.role]
     * @param {Column[]} options.columns
     * @param {(item: Item, row: HTMLElement) => (string | HTMLElement)[]} options.cells An element is a whole cell.
     * @param {(item: Item) => void} [options.select] The cursor has moved to it.
     * @param {(item: Item) => void} [options.open] By Enter, or by a click.
     * @param {boolean} [options.opensOnDoubleClick]
     */
    constructor(id, options) {
        this.options = options;
        this.element = byId(id);
        /** @type {Item[]} */
        this.items = [];
        this.cursor = 0;
        this.head = make("div", "head", ...options.columns.map(Grid.makeHeading));
        this.body = make("div", "");
        this.scroller = make("div", "rows", this.body);
        this.head.role = "row";
        this.scroller.role = "rowgroup";
        this.scroller.tabIndex = -1;
        Object.assign(this.element, { role: options.role ?? "grid", ariaLabel: options.label, tabIndex: 0 });
        this.element.classList.add("grid");
        const narrow = options.columns.filter(column => !column.classes?.includes("wide-only"));
        this.element.style.setProperty("--columns", options.columns.map(column => column.width).join(" "));
        this.element.style.setProperty("--narrow-columns", narrow.map(column => column.width).join(" "));
        this.element.append(this.head, this.scroller);
        this.scroller.onscroll = () => this.draw();
        this.scroller.onfocus = () => this.element.focus();
        this.body.onclick = event => this.click(event);
        this.element.addEventListener("keydown", event => this.press(event));
        new ResizeObserver(() => this.draw()).observe(this.scroller);
    }

    /** @param {Column} column */
    static makeHeading({ title, classes, sort }) {
        const heading = make("div", `cell ${classes ?? ""}`, sort ? makeButton(title, sort) : title);
        heading.role = "columnheader";
        return heading;
    }

    /** @returns {Item | undefined} */
    get current() {
        return this.items[this.cursor];
    }

    /**
     * @param {Item[]} items
     * @param {number} [cursor] Which is brought into sight. -1 is none.
     */
    show(items, cursor) {
        this.items = items;
        this.cursor = cursor ?? clamp(this.cursor, 0, items.length - 1);
        this.body.style.height = items.length ? `${items.length * ROW_HEIGHT}px` : "";
        this.element.ariaRowCount = String(items.length + 1);
        const { scrollTop, clientHeight } = this.scroller, top = this.cursor * ROW_HEIGHT;
        const near = clamp(scrollTop, top + ROW_HEIGHT - clientHeight, top);
        if (cursor !== undefined)
            this.scroller.scrollTop = Math.abs(near - scrollTop) > 2 * ROW_HEIGHT ? top - clientHeight / 2 : near;
        this.draw();
    }

    draw() {
        const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
        const items = this.items.slice(first, first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 1);
        this.body.replaceChildren(...items.map((item, i) => this.makeRow(item, first + i)));
        this.element.setAttribute("aria-activedescendant", `${this.element.id}-${this.cursor}`);
    }

    /**
     * @param {Item} item
     * @param {number} index
     */
    makeRow(item, index) {
        const row = make("div", "row");
        Object.assign(row, { role: "row", id: `${this.element.id}-${index}`, ariaRowIndex: index + 2 });
        row.ariaSelected = String(index === this.cursor);
        row.style.top = `${index * ROW_HEIGHT}px`;
        this.options.cells(item, row).forEach((content, i) => {
            const cell = typeof content === "string" ? make("div", "", content) : content;
            cell.className += ` cell ${this.options.columns[i].classes ?? ""}`;
            cell.role = "gridcell";
            row.append(cell);
        });
        return row;
    }

    /** @param {number} index */
    moveTo(index) {
        this.show(this.items, clamp(index, 0, this.items.length - 1));
        if (this.current) this.options.select?.(this.current);
    }

    open() {
        if (this.current) this.options.open?.(this.current);
    }

    /** @param {MouseEvent} event */
    click(event) {
        const index = Math.floor((event.clientY - this.body.getBoundingClientRect().top) / ROW_HEIGHT);
        if (event.target instanceof HTMLCanvasElement || !getSelection()?.isCollapsed && event.detail < 2) return;
        this.moveTo(index);
        if (!this.options.opensOnDoubleClick || event.detail === 2) this.open();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.target !== this.element || event.altKey) return;
        const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT), all = this.items.length;
        const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: all, Home: -all }[event.key];
        if (step !== undefined) this.moveTo(this.cursor + step);
        else if (event.key === "Enter") this.open();
        else return;
        event.preventDefault();
    }
}

/**
 * @param {string} title
 * @param {() => void} [sort]
 * @returns {Column}
 */
const shareColumn = (title, sort) => ({ title, width: "80px", classes: "number", sort });

/**
 * A share over a bar of that length.
 * @param {number} part
 * @param {number} whole
 */
function shareCell(part, whole) {
    const share = formatShare(part, whole), cell = make("div", part ? "meter" : "faint", share);
    cell.style.setProperty("--share", share);
    return cell;
}

/** @param {Sym} symbol */
function symbolCell(symbol) {
    const cell = make("div", "", makeSwatch(symbol.kind), symbol.brief);
    if (symbol.kind === "inlined") cell.append(make("span", "faint", " (inlined)"));
    cell.title = symbol.name;
    return cell;
}
