mvec-x265(1)

# NAME

mvec-x265 - encode HEVC with motion vectors from mvecd

# SYNOPSIS

*mvec-x265* [_OPTION_ ...] _INPUT.y4m_ *-o* _OUTPUT.hevc_

# DESCRIPTION

Encodes with x265's *ultrafast* preset, and with vectors from *mvecd*(8) in
place of its own search. Either file may be *-*, for standard input or output.
If the daemon goes away, *mvec-x265* says so, and the stream stays valid.

# OPTIONS

*-o*, *--output* _FILE_
	Where the raw HEVC goes. A name such as _out.mp4_ is refused.

*--socket* _PATH_
	The daemon's socket, as for *mvec*(1).

*--qp* _N_, *--crf* _N_
	A constant quantiser, or a constant quality, from 0 to 51. The default is
	*--crf 28*.

*--keyint* _N_
	The most frames from one keyframe to the next; 250 by default.

*--vectors* daemon|none|zero|random
	Where the vectors come from. *none* is plain x265, and *zero* and *random*
	are controls for measurements.

*--me* dia|hex|umh|star
	How x265 searches or refines; *dia* by default.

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

*mvecd*(8), and _@manualdir@/encoders.md_, which says when outside vectors pay
