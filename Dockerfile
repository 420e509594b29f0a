# SOURCE=build compiles inside the image build. SOURCE=prebuilt takes
# the program and the CA certificates from bin/linux and pulls nothing, which is what `make image` does.
ARG SOURCE=build

FROM golang:1.26 AS build
ARG VERSION=devel
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY fn fn
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /krm-harness ./cmd/krm-harness

FROM scratch AS prebuilt
COPY bin/linux/krm-harness /krm-harness
COPY bin/linux/ca-certificates.crt /etc/ssl/certs/

FROM ${SOURCE} AS binary

FROM scratch
LABEL org.opencontainers.image.title="krm-harness" org.opencontainers.image.licenses="Apache-2.0"
# kustomize and kpt start a function with --user nobody, which must resolve.
COPY packaging/passwd /etc/passwd
COPY --from=binary /krm-harness /usr/local/bin/krm-harness
# run asks registries for digests over HTTPS.
COPY --from=binary /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENV PATH=/usr/local/bin
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/krm-harness"]
