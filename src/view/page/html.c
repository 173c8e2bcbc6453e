/* Nothing from a profile is in the page as markup: it is all in the payload, which is base64. */
#include <zlib.h>

#include "base/base64.h"
#include "view/page/model.h"

static const unsigned char body[] = {
#include "viewer.html.inc"
};
static const unsigned char style_sheet[] = {
#include "joined.css.inc"
};
static const unsigned char style_sheet_digest[] = {
#include "joined.css.sha256.inc"
};
static const unsigned char script[] = {
#include "joined.js.inc"
};
static const unsigned char script_digest[] = {
#include "joined.js.sha256.inc"
};

static void write_head(struct output *out)
{
    output_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
                     "form-action 'none'; require-trusted-types-for 'script'; script-src 'sha256-");
    output_base64(out, script_digest, sizeof script_digest);
    output_text(out, "'; style-src 'sha256-");
    output_base64(out, style_sheet_digest, sizeof style_sheet_digest);
    output_text(out, "'\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>sear</title>\n<style>");
    output_bytes(out, style_sheet, sizeof style_sheet);
    output_text(out, "</style>\n");
}

static void write_packed(const struct output *payload, struct output *out)
{
    uLongf size = compressBound(payload->size);
    AUTO_FREE unsigned char *packed = xmalloc(size);
    if (compress(packed, &size, (const Bytef *)payload->data, payload->size) != Z_OK)
        out_of_memory();
    output_base64(out, packed, size);
}

void page_write(struct page *page, const char *title, struct output *out)
{
    CLEANUP(output_free) struct output payload = {0};
    page_reduce(page);
    page_write_payload(page, title, &payload);

    write_head(out);
    output_bytes(out, body, sizeof body);
    output_text(out, "<script id=\"payload\" type=\"application/octet-stream\">");
    write_packed(&payload, out);
    output_text(out, "</script>\n<script>");
    output_bytes(out, script, sizeof script);
    output_text(out, "</script>\n</html>\n");
}
