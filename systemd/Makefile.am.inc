systemdsystemunit_DATA = systemd/mvecd.service
if HAVE_WEB
systemdsystemunit_DATA += systemd/mvec-web.service
endif
if HAVE_MQTT
systemdsystemunit_DATA += systemd/mvec-mqtt.service
endif
dist_systemdsystemunit_DATA = systemd/mvecd.socket systemd/mvecd-nvidia.service
sysusersdir = $(prefix)/lib/sysusers.d
dist_sysusers_DATA = systemd/sysusers.d/mvecd.conf
tmpfilesdir = $(prefix)/lib/tmpfiles.d
tmpfiles_DATA = systemd/tmpfiles.d/mvecd.conf

CLEANFILES += $(systemdsystemunit_DATA) $(tmpfiles_DATA)
EXTRA_DIST += systemd/mvecd.conf systemd/mvecd.service.in systemd/mvec-web.service.in systemd/mvec-mqtt.service.in \
	systemd/tmpfiles.d/mvecd.conf.in

systemd/%: systemd/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@bindir[@]|$(bindir)|; s|@sysconfdir[@]|$(sysconfdir)|' $< >$@

CONFIG_DIRECTORY = $(DESTDIR)$(sysconfdir)/mvecd

# A config that someone has edited is neither overwritten nor removed.
install-data-local:
	$(MKDIR_P) '$(CONFIG_DIRECTORY)' && $(INSTALL) -d -m 700 '$(CONFIG_DIRECTORY)/credentials'
	test -e '$(CONFIG_DIRECTORY)/mvecd.conf' || $(INSTALL_DATA) $(srcdir)/systemd/mvecd.conf '$(CONFIG_DIRECTORY)'

uninstall-local:
	! cmp -s $(srcdir)/systemd/mvecd.conf '$(CONFIG_DIRECTORY)/mvecd.conf' || rm '$(CONFIG_DIRECTORY)/mvecd.conf'
	rmdir '$(CONFIG_DIRECTORY)/credentials' '$(CONFIG_DIRECTORY)' 2>/dev/null || true
