"""The client of mvecd, the video motion-estimation daemon.

    flow = mvec.flow(a, b)
    for field in mvec.read("clip.mp4"):
        print(field.frame, field.dx.mean())

Everything takes `socket=PATH`, which is by default $MVEC_SOCKET. Without either, flow() and read() start a daemon of their own,
and the rest use the user's daemon or the system's.
"""
from ._connection import Disconnected, Error
from ._records import Box, Camera, Event, Field, Object, Objects, Picture
from ._requests import Client, Context
from ._subscriptions import events, fields, objects
from ._video import flow, read

__all__ = ["Box", "Camera", "Client", "Context", "Disconnected", "Error", "Event", "Field", "Object", "Objects", "Picture",
           "events", "fields", "flow", "objects", "read"]
