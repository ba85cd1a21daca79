#!/usr/bin/env python3
"""Prints when motion starts and ends, in the streams that are named or in all. It needs `pip install ./python`."""
import sys

import mvec

try:
    for event in mvec.events(*sys.argv[1:]):
        if event.event == "motion_start":
            print(f"{event.stream}: motion in zone {event.zone} at {event.speed:.0f} pixels a second", flush=True)
        elif event.event == "motion_end":
            print(f"{event.stream}: it lasted {event.duration:.1f} s", flush=True)
except mvec.Error as error:
    sys.exit(str(error))
