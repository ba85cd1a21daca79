mvecd(8)

# NAME

mvecd - video motion-estimation daemon

# SYNOPSIS

*mvecd* [_OPTION_ ...] [_NAME_=_URL_ ...]

# DESCRIPTION

*mvecd* decodes cameras and files, estimates their motion on an NVIDIA GPU or
the CPU, and publishes the vectors on a Unix socket. Its streams come from the
command line, from the config file, and from *mvec add*. It stays in the
foreground. With a *[nats]* section in its config, it also shares the cameras of
a fleet with other daemons. It reads and decodes in processes named
*mvec-worker*, which it starts and ends itself.

To run it as a service, add a camera to _@sysconfdir@/mvecd/mvecd.conf_, and
run *systemctl enable --now mvecd*. Members of the group *mvec* may then watch.
Those who are also in *mvec-admin* may add and remove streams.

# OPTIONS

*--config* _FILE_
	Read settings and streams from _FILE_; see *mvecd.conf*(5).

*--check*
	Look for mistakes in the config and the options, and exit.

*--private*
	Serve the program that has started the daemon: make a socket that only this
	user can reach, print its path, and stop when standard input ends.

*--socket* _PATH_, *--socket-group* _GROUP_, *--admin-group* _GROUP_, *--picture-group* _GROUP_, *--state-directory* _PATH_, *--backend* _BACKEND_, *--metrics* [_ADDRESS_:]_PORT_, *--streams-per-worker* _N_
	Override the keys of the config's *[daemon]* section.

*--help*, *--version*
	Show the help or the version, and exit.

Each stream option of *mvecd.conf*(5) is a flag too, as in *--max-fps 5* or
*--tls-verify=no*. Those flags override the config's *[defaults]*.

# SIGNALS

*SIGHUP*
	Read the config again. If it has a mistake, nothing changes.

*SIGTERM*, *SIGINT*
	Tell the clients, and stop.

# ENVIRONMENT

*MVEC_SOCKET*, *XDG_RUNTIME_DIR*
	Unless a socket is given or systemd passes one, it is *$MVEC_SOCKET*, or
	_mvecd.sock_ in *$XDG_RUNTIME_DIR*, or _/run/mvecd/mvecd.sock_.

*STATE_DIRECTORY*, *CREDENTIALS_DIRECTORY*
	Set by systemd: where added streams are kept, and where
	*password_credential* is looked up.

*CUDA_VISIBLE_DEVICES*
	The GPUs to use.

# FILES

_@sysconfdir@/mvecd/mvecd.conf_
	The service's config.

_@sysconfdir@/mvecd/credentials/_
	Cameras' passwords, which only root and the running service can read.

_/var/lib/mvecd/streams.json_
	The streams that were added to the service.

# EXIT STATUS

0 after a clean stop, 1 on a failure or a mistake in the config, and 2 for wrong
usage.

# SEE ALSO

*mvec*(1), *mvecd.conf*(5), and the manual in _@manualdir@_
