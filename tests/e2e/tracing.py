"""Builds the tracepoint formats of a recording, as tracefs shows them and the TRACING_DATA section stores them."""

from perfdata import TRACEPOINT

COMMON_FIELDS = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
                 ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]


def field_lines(fields):
    return "".join(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
                   for declaration, offset, size, signed in fields)


def format_text(name, number, fields, print_format):
    """Each field is (declaration, offset, size, signed)."""
    return (f"name: {name}\nID: {number}\nformat:\n{field_lines(COMMON_FIELDS)}\n{field_lines(fields)}\n"
            f"print fmt: {print_format}\n")


def store_formats(recording, systems, kernel_strings=""):
    """`systems` maps the name of each to a list of format texts."""
    def sized(shape, text):
        return recording.pack(shape, len(text)) + text.encode("latin-1")

    def counted(texts):
        return recording.pack("I", len(texts)) + b"".join(sized("Q", text) for text in texts)

    long = recording.long_size
    page = field_lines([("u64 timestamp", 0, 8, 0), ("local_t commit", 8, long, 1), ("int overwrite", 8, 1, 1),
                        ("char data", 8 + long, 4088 - long, 1)])
    others = {name: texts for name, texts in systems.items() if name != "ftrace"}
    recording.feature(
        "tracing_data", b"\x17\x08Dtracing0.6\0", recording.pack("BBI", recording.order == ">", long, 4096),
        b"header_page\0", sized("Q", page), b"header_event\0", sized("Q", "#\n"), counted(systems.get("ftrace", [])),
        recording.pack("I", len(others)), *(name.encode() + b"\0" + counted(texts) for name, texts in others.items()),
        sized("I", ""), sized("I", kernel_strings), sized("Q", ""))


def add_tracepoint(recording, name, number):
    return recording.event(name, "identifier ip tid time cpu period raw", type=TRACEPOINT, config=number)


def payload(recording, number, body):
    return recording.pack("HBBi", number, 0, 0, 7) + body
