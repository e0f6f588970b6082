from . import PAGES, regenerated
from .derived import FILES, ROOT

for page in PAGES:
    page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
for name, content in FILES.items():
    (ROOT / name).write_text(content(), encoding="utf-8", newline="\n")
