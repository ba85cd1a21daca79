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

Except for *log_level*, a change in this section needs a restart.

*socket* = _PATH_, *socket_group* = _GROUP_
	Where the daemon listens, and which group may connect. Under systemd,
	_mvecd.socket_ sets both instead.

*admin_group* = _GROUP_
	Who may add, remove and reload, besides root and the daemon's own user.

*picture_group* = _GROUP_
	Who may see pictures, besides those who may add streams.

*state_directory* = _PATH_
	Where added streams are kept across restarts. The service has
	_/var/lib/mvecd_.

*backend* = auto|cuda|cpu|scalar
	What runs the search. *auto*, the default, uses CUDA if it works, and
	otherwise warns and uses the CPU. All give the same results.

*metrics* = [_ADDRESS_:]_PORT_
	Serve Prometheus's metrics at _/metrics_. A port alone is on loopback.

*streams_per_worker* = auto|_N_
	How many streams share a process that reads and decodes them. With 1, a
	camera that crashes its decoder interrupts no other.

*log_level* = error|warning|info|debug
	How much the daemon logs. It is the same setting as *log_level* in
	*[defaults]*, and a reload applies it.

# [nats]

Makes the daemon one of a fleet that shares cameras. A change of anything but
*capacity* needs a restart.

*servers* = _URL_, ...
	NATS servers with JetStream, as nats://_HOST_[:_PORT_] or tls://_HOST_[:_PORT_].

*fleet* = _NAME_, *name* = _NAME_
	The fleet's name (mvec), and this daemon's label in it (the host's name and
	six random digits).

*capacity* = _N_
	The largest number of the fleet's cameras that this daemon runs (256).

*user*, *password*, *password_file*, *password_credential*
	The login, as for a camera. A password with no user is a token.

*creds_file* = _FILE_
	A JWT and its seed, to log in without a password.

*ca_file*, *cert_file*, *key_file* = _FILE_
	Further certificates to trust, and the daemon's own certificate and key.
	Setting any of them turns TLS on.

*replicas* = _N_, *event_days* = _DAYS_
	Copies of the fleet's records, when they are first made (3, or 1 without a
	cluster); how long events are kept (7).

# [defaults] AND [stream NAME]

A stream has a *url*: a file, a V4L2 device, or an RTSP, HTTP, RTMP, SRT, RTP,
UDP or TCP address. It may have any of the options below, and takes the rest
from *[defaults]*. Defaults are in brackets.

## The search

*method* = pyramid|full
	*pyramid* estimates the true motion, and *full* finds the vector with the
	lowest sum of absolute differences (pyramid).

*block* = 1|2|4|8|16|32|64
	The side of a block, in pixels (16; 8 for a stream with *objects* or a
	*line* whose frames are smaller than 720p). 1 and 2 need *pyramid*.

*range* = _PIXELS_
	The largest horizontal or vertical displacement that is searched: up to 64
	for *full* (16), and up to 2048 for *pyramid* (a fifth of the frame).

*subpel* = 1|2|4|8|16
	The precision of vectors, as the steps in a pixel (1 for *full*, 4 for
	*pyramid*, and 16 with the preset *best*).

*preset* = fast|balanced|accurate|best
	How the pyramid search trades accuracy for speed (balanced).

*lambda* = _N_
	The penalty for each pixel of a vector's length (0).

*confidence*, *activity* = yes|no
	Also report how reliable each vector is, or how much detail each block has
	(no).

*occlusion* = yes|no
	Also mark the blocks that the reference does not show (no). It needs
	*pyramid*.

*start*, *end* = _SECONDS_
	Analyse only this part of the video (all of it).

*distance* = _FRAMES_
	How many frames back the reference frame is (1).

*max_fps* = _N_
	The most frames to analyse in each second of video (no limit).

## Events

*zone.*_NAME_, *mask.*_NAME_ = _X_,_Y_ _X_,_Y_ _X_,_Y_ ...
	A zone is an area in which motion starts events (the whole frame). Motion
	in a mask is ignored. Corners are fractions of the frame, measured from its
	top left. The value *none* removes a zone or mask.

*line.*_NAME_ = _X_,_Y_ _X_,_Y_
	Count the objects that cross this line, and report each in an event. The
	value *none* removes it.

*objects* = yes|no
	Also list the objects that move in each motion field (no).

*mount* = fixed|moving
	With *fixed*, only the camera's shake is discounted. With *moving*, its
	pans are too (fixed).

The following keys may also be set for one zone, as in *zone.gate.min_size*.

*min_size* = _PIXELS_, *min_speed* = _PIXELS A SECOND_
	The width or height (0) and the speed (0) that an object needs to start an
	event.

*min_travel* = _PIXELS_, *min_duration* = _SECONDS_
	How far an object must move in one direction (10, and more above 720p), and
	for how long (0.3).

*direction* = any|right|down|left|up
	The direction in which an object must move (any).

*anchor* = any|center|bottom
	The part of an object that must be in a zone (any). With *bottom* for the
	whole stream, that is also what must cross a line, instead of the centre.

*quiet_time* = _SECONDS_
	How long a zone must be without motion before its event ends (2).

## Files

*realtime* = yes|no
	Play a file at its own frame rate, as if it were a camera (no).

*loop* = yes|no
	Start a file again when it ends (no).

*follow* = yes|no
	Keep reading a file as it grows, until its writer stops (no).

## Cameras

*user* = _NAME_
	The user name for the camera's login, with nothing escaped.

*password* = _TEXT_, *password_file* = _FILE_, *password_credential* = _NAME_
	The camera's password, in one of three ways. When the service starts, it
	passes each _@sysconfdir@/mvecd/credentials/FILE_ as the credential
	*camera\_*_FILE_. These must be regular files, with ASCII names that have
	no colon.

*transport* = auto|tcp|udp
	The protocol that carries an RTSP camera's video (auto, which is TCP if the
	camera offers it).

*timeout* = _SECONDS_
	How long a connection may go without video before it is given up (5).

*reconnect* = yes|no
	Keep trying to connect to a camera that is unavailable (yes).

*max_delay* = _SECONDS_
	How long live video may wait to be decoded before it is skipped (1).

*tls_verify* = yes|no, *ca_file* = _FILE_
	Whether to check the server's certificate (yes), and the certificates to
	trust (the system's).

*tls_fingerprint* = _HEX_
	Trust only the RTSPS certificate that has this SHA-256 fingerprint. The
	error for an untrusted certificate shows it.

*ffmpeg.*_NAME_ = _VALUE_
	One of FFmpeg's input options.

## Decoding

*decoder* = auto|software|nvdec
	Whether video is decoded on the CPU or by the GPU's NVDEC (auto).

*decoder_threads* = _N_
	The number of threads for software decoding (1 for a camera). Each further
	thread delays the video by one frame.

*gpu* = _N_
	The GPU to use, counted from 0 (the one with the fewest streams).

## The log

*log_level* = error|warning|info|debug
	How much is logged about the stream (info). *debug* adds FFmpeg's messages,
	with secrets hidden. A reload applies it without restarting the stream.

# SEE ALSO

*mvecd*(8), *mvec*(1), and the manual in _@manualdir@_
