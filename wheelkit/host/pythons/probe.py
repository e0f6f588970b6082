"""A script that describes its interpreter as one line of JSON. Any Python 3 may be given it."""

import json
import os
import sys
import sysconfig
from contextlib import suppress

if __name__ == "__main__":
    libc = ""
    if sys.platform == "linux":
        # musl does not know this name.
        with suppress(OSError, ValueError):
            libc = os.confstr("CS_GNU_LIBC_VERSION") or ""
    # The platform module would ask WMI, which is slow and crashes Wine 8.
    uname = os.uname() if hasattr(os, "uname") else ("Windows", "", "10", "", "")
    system, _, system_release, system_version, machine = uname
    description = {
        "implementation": sys.implementation.name,
        "version": sys.version.split()[0],
        "release": sys.version_info[:3],
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "os_name": os.name,
        "has_signals": hasattr(os, "killpg"),
        "sys_platform": sys.platform,
        "platform": sysconfig.get_platform(),
        "is_64_bit": sys.maxsize > 2**32,
        "libc": libc,
        "system": system,
        "system_release": system_release,
        "system_version": system_version,
        "machine": machine,
    }
    print("\nwheelkit-probe " + json.dumps(description))
