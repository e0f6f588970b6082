from . import PAGES, regenerated

for page in PAGES:
    page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
