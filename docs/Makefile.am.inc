dist_doc_DATA = README.md NEWS.md CONTRIBUTING.md LICENSE
manualdir = $(docdir)/docs
dist_manual_DATA = docs/accuracy.md docs/architecture.md docs/cameras.md docs/configuration.md docs/deployment.md \
	docs/encoders.md docs/kernels.md docs/metrics.md docs/performance.md docs/protocol.md docs/ranges.svg \
	docs/workers.md \
	docs/security.md docs/usage.md docs/events.md docs/fleet.md docs/python.md docs/render.png docs/tutorial.md \
	docs/installation.md docs/objects.md docs/rtsp.md docs/pictures.md docs/web.md docs/web.png docs/mqtt.md
alertsdir = $(manualdir)/prometheus
dist_alerts_DATA = docs/prometheus/alerts.yml

EXTRA_DIST += docs/man/mvec-x265.1.scd docs/man/mvec.1.scd docs/man/mvecd.8.scd docs/man/mvecd.conf.5.scd

if HAVE_SCDOC
man_MANS = docs/man/mvec.1 docs/man/mvecd.8 docs/man/mvecd.conf.5
if HAVE_X265
man_MANS += docs/man/mvec-x265.1
endif
CLEANFILES += $(man_MANS)

# The paths go in last, as scdoc would read a _ or * in them as markup.
docs/man/%: docs/man/%.scd Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SCDOC) <$< >$@.new && \
	sed -i 's|@sysconfdir[@]|$(sysconfdir)|; s|@manualdir[@]|$(manualdir)|' $@.new && mv $@.new $@
endif
