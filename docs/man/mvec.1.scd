mvec(1)

# NAME

mvec - motion vectors from video, and the client of mvecd

# SYNOPSIS

*mvec* _COMMAND_ [_OPTION_ ...] [_OPERAND_ ...]

# COMMANDS

*estimate* [*--backend* _BACKEND_] [_STREAM OPTION_ ...] _INPUT_ ...
	Print the motion in files, URLs, or *-* for standard input, with no
	daemon. The backends and the stream options are those of *mvecd.conf*(5),
	as in *--block 8*.

*render* [_OPTION_ ...] _INPUT_ *-o* _OUTPUT_
	Draw the motion, the zones and their events over a video. It takes the
	options of *estimate*'s search.

*denoise* [_OPTION_ ...] _INPUT_ *-o* _OUTPUT_
	Remove a video's noise by filtering it along its motion, and write it as
	Y4M for any encoder. If no daemon is running, one is started for it.

*probe* [*--json*] _URL_ [_KEY_=_VALUE_ ...]
	Connect to a camera with no daemon, and print how far that got, what its
	video is like, and what to change. It exits with 0 if video arrives. With
	*--url-file* _FILE_, the URL is read from that file instead.

*watch* [_NAME_ ...]
	Print the motion in those of the daemon's streams, or in all, until they
	end. No motion field of a file is lost. A camera, or any stream through
	NATS, skips ahead if the output is not read in time.

*add* _NAME_ _URL_ [_KEY_=_VALUE_ ...]
	Give the daemon a stream, with options as in *mvecd.conf*(5). It is opened
	in the background, and *status* shows how that went.

*remove* _NAME_
	Take a stream from the daemon.

*set* _NAME_ _KEY_=_VALUE_ ...
	Change a stream's options. Zones, masks, the rules of events and the search
	change while it runs, and other options start it again. The change is kept
	for an added stream and a fleet's camera. For a stream of the config, it
	lasts until the next reload.

*reload*
	Have the daemon read its config again, and print what has changed.

*status*
	List the daemon's streams, and why any of them is not running.

*snapshot* [*--zones*] [*--objects*] [*--arrows*] _NAME_ *-o* _FILE_
	Save a stream's current frame as a _.jpg_ or a _.png_, with its zones,
	objects or motion drawn on it if they are asked for.

*web* [_INPUT_ ...]
	Serve a web page of the cameras and their zones, record their events, and
	print the address to open. Each _INPUT_ is a file or a URL to show. If no
	daemon is running, one is started for them.

*history* [_NAME_]
	Print the events that *web* has recorded, of one stream or of all.

*mqtt* *--broker* _URL_
	Publish the cameras to an MQTT broker, where Home Assistant finds them. The
	URL is _mqtt://HOST:PORT_, or _mqtts://HOST:PORT_ for TLS.

*add*, *remove*, *set* and *reload* are for root, the daemon's own user, and its
*admin_group*. Pictures are for them and for its *picture_group*.

# OPTIONS

*--socket* _PATH_
	The daemon's socket. By default it is *$MVEC_SOCKET* if that is set, and
	otherwise the user's daemon is tried, and then the system's.

*--nats* _URL_[,_URL_...], *--nats-fleet* _NAME_
	For *watch*, *add*, *remove*, *set* and *status*: act on a whole fleet,
	through these NATS servers. Its name is *mvec* by default.

*--nats-user* _NAME_, *--nats-password-file* _FILE_, *--nats-password* _TEXT_, *--nats-creds-file* _FILE_
	The login to NATS, as in the *[nats]* of *mvecd.conf*(5).

*--nats-ca-file* _FILE_, *--nats-cert-file* _FILE_, *--nats-key-file* _FILE_
	The certificates for TLS to NATS, as in the same section.

*--events*
	For *estimate* and *watch*: print the starts and ends of motion, crossings
	of lines and cuts, instead of motion fields.

*--objects*
	For *watch*: print the objects of each motion field, and not its vectors.
	For *estimate* and *render* it is the stream option, which adds the objects.

*--exec* _COMMAND_
	For *watch --events*: run it in a shell for each event, with the facts in
	variables such as *MVEC_EVENT*, *MVEC_STREAM*, *MVEC_ZONE* and *MVEC_JSON*,
	and the path of the event's picture in *MVEC_PICTURE*.

*--json*
	Print a line of JSON for each motion field or event, for the status, or
	for a probe.

*--arrows*
	For *estimate* and *watch*: draw each motion field with arrows.

*--count* _N_
	For *estimate* and *watch*: stop after _N_ motion fields or events.

*--csv*, *--flo* _DIRECTORY_
	For *estimate*: print a row for each block; also write each motion field as a
	Middlebury _.flo_ file.

*--npz* _FILE_
	For *estimate*: also write the motion fields as NumPy's arrays. With several
	inputs, _FILE_ is a directory that gets an archive for each.

*-o*, *--output* _FILE_
	For *render*: an _.mp4_, _.mov_, _.mkv_ or _.webm_, or a _.png_ of one frame.
	For *denoise*: a _.y4m_, or *-* for standard output.

*--strength* _N_, *--references* _N_
	For *denoise*: a factor from 0.1 to 4 on the noise that it measures, which
	is 1 by default; and the frames on each side to filter with, 2 by default.

*--causal*, *--no-motion*
	For *denoise*: use only earlier frames, for no delay; filter along zero
	vectors, as a control in measurements.

*--style* arrows|wheel, *--frame* _N_
	For *render*: how vectors are shown; the frame of a _.png_, or the first of
	a video.

*--watch*
	For *status*: show it anew each second, with each stream's frames and drops
	in a second. It carries on across a restart of the daemon.

*--names*
	For *status*: print only the streams' names.

*--listen* [_ADDRESS_:]_PORT_, *--host* _NAME_[,_NAME_...]
	For *web*: where to serve the page, which is port 9811 on loopback by
	default; and the names, besides localhost, by which it may be reached.

*--state-directory* _PATH_
	For *web* and *history*: where the token and the history are kept. It is
	_~/.local/state/mvec_ by default, and _/var/lib/mvec-web_ for the service.

*--history-days* _N_, *--history-megabytes* _N_
	For *web*: the limits of the history, which are 14 and 1000 by default.

*--zone* _NAME_, *--since* _TIME_, *--until* _TIME_, *--pictures* _PATH_
	For *history*: print only the events of that zone or line, or between local
	times such as "2026-12-30 22:00"; also save their pictures in a directory.

*--user* _NAME_, *--password-file* _FILE_
	For *mqtt*: the login to the broker. The password may instead be in
	*$MVEC_MQTT_PASSWORD*.

*--ca-file* _FILE_, *--cert-file* _FILE_, *--key-file* _FILE_
	For *mqtt*: the certificates to trust in place of the system's, and a
	certificate and key to show the broker.

*--name* _NAME_, *--discovery-prefix* _TOPIC_
	For *mqtt*: this machine's name in the topics, which is its host name by
	default; and where Home Assistant looks, which is _homeassistant_.

*--help*, *--version*
	Show the help or the version, and exit.

# VECTORS

A motion field has one vector for each block of a frame.
The block at _p_ matches the reference frame at _p_ + (_dx_, _dy_), with x to
the right and y down. An object that moves right therefore has a negative _dx_.

# EXAMPLES

```
mvec estimate --json --block 8 clip.mp4 > vectors.jsonl
sudo mvec add yard rtsp://192.0.2.10/main max_fps=10
mvec watch --count 100 yard
```

# EXIT STATUS

0 when done, 1 on a failure, and 2 for wrong usage.

# SEE ALSO

*mvecd*(8), *mvecd.conf*(5), and the manual in _@manualdir@_
