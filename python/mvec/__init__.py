"""The client of mvecd, the video motion-estimation daemon.

    for field in mvec.fields("yard"):
        print(field.frame, field.dx.mean())

Everything takes `socket=PATH`. By default that is $MVEC_SOCKET, or the user's daemon, or the system's.
"""
from ._connection import Disconnected, Error
from ._records import Box, Camera, Event, Field, Object, Objects, Picture
from ._requests import Client, Context
from ._subscriptions import events, fields, objects

__all__ = ["Box", "Camera", "Client", "Context", "Disconnected", "Error", "Event", "Field", "Object", "Objects", "Picture",
           "events", "fields", "objects"]
