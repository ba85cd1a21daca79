# An image that runs the daemon. docs/installation.md says how to build and run it.
ARG BASE_IMAGE=debian:13-slim
# Only its CUDA compiler is used. For an image without GPU support, give the same name as for BASE_IMAGE.
ARG CUDA_IMAGE=nvidia/cuda:13.0.0-devel-ubuntu24.04

FROM ${CUDA_IMAGE} AS cuda

FROM ${BASE_IMAGE} AS build
COPY . /mvecd
WORKDIR /mvecd
RUN --mount=type=bind,from=cuda,source=/usr/local,target=/opt/toolkit \
    PATH="$(echo /opt/toolkit/cuda-*.*/bin):$PATH" scripts/package

FROM ${BASE_IMAGE}
RUN --mount=type=bind,from=build,source=/mvecd/build-packages,target=/packages \
    apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates systemd-standalone-sysusers systemd-standalone-tmpfiles \
        /packages/mvecd_*.deb && \
    rm -r /var/lib/apt/lists && \
    install -d -o mvecd -g mvec /run/mvecd /var/lib/mvecd

# NVIDIA's container toolkit reads these. NVDEC needs "video".
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,video,utility
ENV MVEC_SOCKET=/run/mvecd/mvecd.sock
USER mvecd
VOLUME ["/run/mvecd", "/var/lib/mvecd"]
HEALTHCHECK CMD ["mvec", "status", "--names"]
ENTRYPOINT ["mvecd", "--state-directory", "/var/lib/mvecd"]
CMD ["--config", "/etc/mvecd/mvecd.conf"]
