FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /actord ./cmd/actord && mkdir -m 700 /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /zoneinfo.zip
COPY --from=build /actord /actord
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV ACTORD_DATA=/data ACTORD_LISTEN=0.0.0.0:8470 SQLITE_TMPDIR=/data ZONEINFO=/zoneinfo.zip
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["/actord"]
CMD ["serve"]
