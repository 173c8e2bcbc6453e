"""Running sear and perf with the event sources of another processor."""

from support import ROOT, Tool


class Pretending(Tool):
    """A tool under tools/pretend-cpu. The variables are set after that has set its own."""

    def __init__(self, tool, model, **variables):
        super().__init__(ROOT / "tools/pretend-cpu")
        self.prefix = [model, "env", *(f"{name}={value}" for name, value in variables.items()), tool.path]

    def run(self, *args, **options):
        return super().run(*self.prefix, *args, **options)
