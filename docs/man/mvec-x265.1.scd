mvec-x265(1)

# NAME

mvec-x265 - encode HEVC with help from mvecd

# SYNOPSIS

*mvec-x265* [_OPTION_ ...] _INPUT.y4m_ *-o* _OUTPUT.hevc_

# DESCRIPTION

Encodes Y4M of 8 or 10 bits with x265, and uses *mvecd*(8) wherever that saves
bits. Either file may be *-*, for standard input or output. If no daemon is
running, one is started. If the daemon goes away, *mvec-x265* says so, and the stream stays valid.

# OPTIONS

*-o*, *--output* _FILE_
	Where the raw HEVC goes. A name such as _out.mp4_ is refused.

*--socket* _PATH_
	The daemon's socket, as for *mvec*(1).

*--preset* _NAME_, *--tune* _NAME_
	These are x265's. Without *--preset*, they are *ultrafast* and *zerolatency*.

*--qp* _N_, *--crf* _N_, *--bitrate* _KBPS_
	A constant quantiser or a constant quality, from 0 to 51, or an average bit
	rate. The default is *--crf 28*.

*--x265-params* _KEY_=_VALUE_[:_KEY_=_VALUE_...]
	Any other parameters of x265.

*--no-filter*
	Do not filter the frames along their motion before they are encoded.

*--keyint* _N_
	The most frames from one keyframe to the next; 250 by default.

*--vectors* daemon|none|zero|random
	Where the vectors come from. *none* is plain x265, and *zero* and *random*
	are controls for measurements.

*--me* dia|hex|umh|star
	How x265 searches or refines; by default, as the preset says.

*--recon* _FILE_
	Also write the frames as a decoder will see them, as raw planes.

*--help*, *--version*
	Show the help or the version, and exit.

# EXAMPLE

```
ffmpeg -i clip.mp4 -pix_fmt yuv420p -f yuv4mpegpipe - |
    mvec-x265 --qp 30 - -o clip.hevc
```

# EXIT STATUS

0 when done, 1 on a failure, and 2 for wrong usage.

# SEE ALSO

*mvecd*(8), and _@manualdir@/encoders.md_, which says what it saves
