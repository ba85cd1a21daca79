mvecd.conf(5)

# NAME

mvecd.conf - the config file of the motion-estimation daemon

# SYNOPSIS

```
[daemon]
metrics = 9810

[defaults]
user = viewer
password_credential = camera_all

[stream front door]
url = rtsp://192.0.2.10/main
max_fps = 10
```

# DESCRIPTION

The service reads _@sysconfdir@/mvecd/mvecd.conf_. *systemctl reload mvecd*
applies a change, or fails and changes nothing. *mvecd --check --config* _FILE_
looks for mistakes.

The file is UTF-8. Sections stand in any order, and keys may be in any letter
case. A comment starts with ; or # at the start of a line or after a space. A
value may stand in quotes, which keep those characters. A relative path starts
at the config's directory.

# [daemon]

A change here needs a restart.

*socket* = _PATH_, *socket_group* = _GROUP_
	Where to listen, and who may connect. Under systemd, _mvecd.socket_ says
	that instead.

*admin_group* = _GROUP_
	Who may add, remove and reload, besides root and the daemon's own user.

*state_directory* = _PATH_
	Where added streams are kept across restarts. The service has
	_/var/lib/mvecd_.

*backend* = auto|cuda|cpu|scalar
	What searches. *auto*, the default, takes CUDA if it works, and otherwise
	warns and takes the CPU. All give the same results.

*metrics* = [_ADDRESS_:]_PORT_
	Serve Prometheus's metrics at _/metrics_. A port alone is on loopback.

# [nats]

Makes the daemon one of a fleet that shares cameras. A change of anything but
*capacity* needs a restart.

*servers* = _URL_, ...
	NATS servers with JetStream, as nats://_HOST_[:_PORT_] or tls://_HOST_[:_PORT_].

*fleet* = _NAME_, *name* = _NAME_
	Which fleet (mvec), and this daemon's label in it (made up).

*capacity* = _N_
	The most of the fleet's cameras that it takes (256).

*user*, *password*, *password_file*, *password_credential*
	The login, as for a camera. A password with no user is a token.

*creds_file* = _FILE_
	A JWT and its seed, in place of that.

*ca_file*, *cert_file*, *key_file* = _FILE_
	Further certificates to trust, and the daemon's own. Either demands TLS.

*replicas* = _N_, *event_days* = _DAYS_
	Copies of the fleet's records, when they are first made (3, or 1 without a
	cluster); how long events are kept (7).

# [defaults] AND [stream NAME]

A stream has a *url*: a file, a V4L2 device, or an RTSP, HTTP, RTMP, SRT, RTP,
UDP or TCP address. It may have any of the options below, and takes the rest
from *[defaults]*. Defaults are in brackets.

## The search

*method* = pyramid|full
	The true motion, or the lowest sum of absolute differences (pyramid).

*block* = 4|8|16|32
	The side of a block, in pixels (16).

*range* = _PIXELS_
	The longest vector component: up to 64 for *full* (16), and 2048 for
	*pyramid* (a fifth of the frame).

*subpel* = 1|2|4
	Steps in a pixel (1 for *full*, 4 for *pyramid*).

*preset* = fast|balanced|accurate
	The pyramid's trade of accuracy for speed (balanced).

*lambda* = _N_
	What each pixel of a vector's length costs (0).

*confidence*, *activity* = yes|no
	Also rate each vector, or measure each block's detail (no).

*distance* = _FRAMES_
	How far back the reference is (1).

*max_fps* = _N_
	Analyse at most so many frames in a second (all).

## Events

*zone.*_NAME_, *mask.*_NAME_ = _X_,_Y_ _X_,_Y_ _X_,_Y_ ...
	Where motion counts (the whole frame), and where it never does. Corners are
	fractions of the frame, from its top left.

*mount* = fixed|moving
	Whether the camera may pan, or only shake (fixed).

The rest may also be set for one zone, as in *zone.gate.min_size*.

*min_size* = _PIXELS_, *min_speed* = _PIXELS A SECOND_
	How wide or high a thing must be (0), and how fast (0).

*min_travel* = _PIXELS_, *min_duration* = _SECONDS_
	How far it must have gone one way (10, and more beyond 720p), and for how
	long (0.3).

*direction* = any|right|down|left|up
	The way that it must go (any).

*quiet_time* = _SECONDS_
	How long it must be gone for the event to end (2).

## Files

*realtime*, *loop* = yes|no
	Play a file at its own rate, as a camera; start it again when it ends (no).

*follow* = yes|no
	Read on as a file grows, until its writer stops (no).

## Cameras

*user* = _NAME_
	The login, with nothing escaped.

*password* = _TEXT_, *password_file* = _FILE_, *password_credential* = _NAME_
	Its password, in one of three ways. The service passes each
	_@sysconfdir@/mvecd/credentials/FILE_ as the credential *camera\_*_FILE_, when
	it starts. They must be regular files, with ASCII names that have no colon.

*transport* = tcp|udp
	How RTSP's video travels (tcp).

*timeout* = _SECONDS_
	How long a connection may go without video (5).

*reconnect* = yes|no
	Keep trying a camera that is away (yes).

*max_delay* = _SECONDS_
	How long live video may wait before it is skipped (1).

*tls_verify* = yes|no, *ca_file* = _FILE_
	Check the server's certificate (yes), against these (the system's).

*ffmpeg.*_NAME_ = _VALUE_
	One of FFmpeg's input options.

## Decoding

*decoder* = auto|software|nvdec
	What decodes (auto).

*decoder_threads* = _N_
	Software threads, each of which holds a frame back (1 for a camera).

*gpu* = _N_
	Which GPU, from 0 (the one with the fewest streams).

# SEE ALSO

*mvecd*(8), *mvec*(1), and the manual in _@manualdir@_
