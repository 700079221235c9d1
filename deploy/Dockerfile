# Build from the repository's root:
#   docker build -f deploy/Dockerfile -t toolgw .
#   docker build -f deploy/Dockerfile -t toolgw:python --target python .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
ARG VERSION=devel
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN GOARCH=$TARGETARCH deploy/rootfs "$VERSION" /rootfs

# For agents with tool callbacks.
FROM python:3.13-slim AS python
COPY --from=build /rootfs/toolgw /toolgw
ENV TOOLGW_PYTHON=/usr/local/bin/python3
USER 65532:65532
ENTRYPOINT ["/toolgw"]
CMD ["serve"]

FROM scratch AS static
COPY --from=build /rootfs/ /
USER 65532:65532
ENTRYPOINT ["/toolgw"]
CMD ["serve"]
