"use strict";
/* Small helpers for the document and for numbers. The viewer's scripts are joined in the order of their names. */

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {(string | Node)[]} children
 */
function make(tag, classes, ...children) {
    const element = document.createElement(tag);
    if (classes) element.className = classes;
    element.append(...children);
    return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
const makeButton = (label, action) => Object.assign(make("button", "", label), { onclick: action });

/** @param {string} kind */
function makeSwatch(kind) {
    const swatch = make("span", "swatch");
    swatch.style.background = `var(--${kind})`;
    return swatch;
}

/** @param {string} name Of a variable in the style sheet. */
const colorOf = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * Clears a canvas and gives it that size in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function prepareCanvas(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
    const percent = whole ? 100 * part / whole : 0;
    // As printf does, and toFixed does not, a tie goes to the even digit.
    const isTieAboveEven = percent * 8 % 4 === 1;
    return `${(isTieAboveEven ? percent - 0.001 : percent).toFixed(2)}%`;
}

/**
 * @param {number} nanoseconds
 * @param {number} digits
 */
function formatTime(nanoseconds, digits = 3) {
    const power = clamp(Math.floor(Math.log10(nanoseconds || 1e9) / 3), 0, 3), amount = nanoseconds / 1000 ** power;
    return `${amount >= 10 ** digits ? Math.round(amount) : Number(amount.toPrecision(digits))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} weight
 * @param {boolean} isTime
 * @param {number} decimals How many of the weight's last digits are a fraction.
 */
function formatAmount(weight, isTime, decimals) {
    const amount = weight / 10 ** decimals;
    return isTime ? formatTime(amount) : amount.toLocaleString("en", { maximumFractionDigits: decimals });
}

/**
 * @param {string} text
 * @param {number} length
 */
const cutText = (text, length) => text.length > length ? `${text.slice(0, length - 1)}…` : text;

/**
 * Template arguments become an ellipsis. Names of operators, and Python's <module>, keep their brackets.
 * @param {string} name
 */
function foldTemplates(name) {
    let depth = 0, folded = "";
    for (const [piece] of name.matchAll(/operator(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|->|\w+|[^]/g)) {
        if (piece === "<" && (depth || /[\w=<>)\] ]$/.test(folded))) folded += depth++ ? "" : "<…";
        else if (piece === ">" && depth) folded += --depth ? "" : ">";
        else if (!depth) folded += piece;
    }
    return depth ? name : folded;
}
